// What a turn does with the calls that need a person: those of `ask_user`, and those that must be allowed first.
import { createHash } from 'node:crypto';
import { argumentsOf, type Json, type ToolCall, type ToolOutput, type ToolResult } from '../../contract/message.js';
import { parse, strictObject } from '../../contract/parse.js';
import { needsApproval } from '../../contract/policy.js';
import {
  type Answer,
  ASK_USER,
  type Asked,
  type LongWait,
  personsText,
  type Question,
  REFUSED_CALL,
} from '../../contract/question.js';
import { abortOnAny } from '../../util/abort.js';
import type { Clock } from '../../util/clock.js';
import { messageOf } from '../../util/errors.js';
import type { Redactor } from '../../util/text.js';
import type { Announcer } from '../child/announcer.js';
import type { Child } from '../child/child.js';
import type { Lifecycle } from '../tree/lifecycle.js';
import type { Activation } from './activation.js';

export interface QuestionStore {
  /** Null if it has been asked and not answered, and nothing if it has not been asked. */
  answerTo(id: string): Answer | null | undefined;
  /** What a person has decided on every call of a tool. */
  decisionOn(run: string, tool: string): Answer | undefined;
  ask(question: Question): void;
}

export interface ConsultParts {
  /** A cluster worker has none. */
  questions: QuestionStore | undefined;
  lifecycle: Lifecycle;
  announcer: Announcer;
  redact: Redactor;
  clock: Clock;
}

const NOBODY: Answer = { allow: false, reason: 'Nobody can be asked on this cluster worker.' };

const askSchema = strictObject({ question: personsText });

export class Consultation {
  /** A child has one wait at a time, and an agent may make several calls at once. */
  private asking: Promise<unknown> = Promise.resolve();
  private readonly child: Child;

  constructor(
    private readonly activation: Activation,
    private readonly parts: ConsultParts,
  ) {
    this.child = activation.child;
  }

  /** See `Turn.consult`. */
  consult(calls: ToolCall[], wanted: string[]): ToolResult[] | undefined {
    const results: ToolResult[] = [];
    const open = new Map<string, Question>();
    for (const call of calls) {
      const settled = this.settle(call, wanted.includes(call.id));
      if (settled && 'askedAt' in settled) open.set(settled.id, settled);
      else if (settled) results.push({ callId: call.id, name: call.name, ...settled });
    }
    if (open.size === 0) return results;
    this.ask([...open.values()], (wait) => this.parts.lifecycle.park(this.child, wait));
    return undefined;
  }

  /** `ask_user` for a provider that cannot be suspended in the middle of a call. It keeps its process, and nothing else. */
  async askInPlace(args: unknown, lost?: AbortSignal): Promise<ToolOutput> {
    const { child, activation } = this;
    const question = this.questionIn(args);
    const answered = this.asking.then(async (): Promise<ToolOutput> => {
      const over = abortOnAny([activation.signal, lost]);
      if (!this.answerTo(question) && !over.signal.aborted) {
        this.ask([question], (wait) => this.parts.lifecycle.awaitInPlace(child, wait));
        const waited = child
          .until(() => !child.status.waitsFor, over.signal)
          .then(() => {
            // If it is being suspended, its question stays open.
            if (child.status.waitsFor && !activation.signal.aborted) child.record({ type: 'waited' });
          });
        await activation.waitUntimed(waited, 'gives up its slot');
      }
      over.abort();
      return replyTo(this.answerTo(question) ?? { allow: false });
    });
    this.asking = answered.catch(() => {});
    return answered;
  }

  /** Gives the call's output, or what a person has yet to answer, or nothing if it may run. */
  private settle(call: ToolCall, isWanted: boolean): ToolOutput | Question | undefined {
    const { descriptor, status, id } = this.child;
    try {
      if (call.name === ASK_USER && descriptor.profile.tools.some(({ name }) => name === ASK_USER)) {
        const question = this.questionIn(argumentsOf(call));
        const answer = this.answerTo(question);
        return answer ? replyTo(answer) : question;
      }
      const key = idOf(id, status.step.number, call.id);
      // Once a person has been asked, that holds, whatever the tool would say of the call now.
      const wasAsked = this.parts.questions?.answerTo(key) !== undefined;
      if (!isWanted && !wasAsked && !this.isListed(call)) return undefined;
      const question = this.question(key, { tool: call.name, arguments: argumentsOf(call) as Record<string, Json> });
      const decision = this.answerTo(question);
      if (!decision) return question;
      return typeof decision !== 'string' && decision.allow ? undefined : refusal(REFUSED_CALL, decision);
    } catch (error) {
      return { content: messageOf(error), isError: true };
    }
  }

  private isListed({ name }: ToolCall): boolean {
    const { descriptor, plan } = this.child;
    const tool = [...(plan.tools ?? []), ...descriptor.profile.tools].find((each) => each.name === name);
    return tool !== undefined && needsApproval(descriptor.profile.policy, tool);
  }

  /** Within a run, equal texts are one question. */
  private questionIn(args: unknown): Question {
    const text = this.parts.redact(parse(askSchema, args).question);
    return this.question(idOf(this.child.run.id, text.normalize().replace(/\s+/g, ' ')), { text });
  }

  private question(id: string, asked: Asked): Question {
    const { child, parts } = this;
    return { id, run: child.run.id, children: [child.id], askedAt: parts.clock.now(), ...parts.redact(asked) };
  }

  private answerTo(question: Question): Answer | undefined {
    const { questions } = this.parts;
    if (!questions) return NOBODY;
    const own = questions.answerTo(question.id) ?? undefined;
    return own ?? ('tool' in question ? questions.decisionOn(question.run, question.tool) : undefined);
  }

  private ask(open: Question[], begin: (wait: LongWait) => void): void {
    const { questions, announcer } = this.parts;
    for (const question of open) questions?.ask(question);
    begin({ for: open.some((each) => 'tool' in each) ? 'approval' : 'answer', questions: open.map(({ id }) => id) });
    for (const question of open) announcer.question(this.child, question);
  }
}

const idOf = (...parts: (string | number)[]): string =>
  `q${createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 14)}`;

const replyTo = (answer: Answer): ToolOutput =>
  typeof answer === 'string' ? { content: answer } : refusal('Denied: The user gave no answer', answer);

function refusal(what: string, answer: Answer): ToolOutput {
  const reason = typeof answer === 'string' ? answer : answer.reason;
  return { content: `${what}${reason ? `: ${reason}` : '.'}`, isError: true, denied: true };
}
