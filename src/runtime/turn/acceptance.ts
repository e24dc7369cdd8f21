import { createHash } from 'node:crypto';
import type { Rejection } from '../../contract/log.js';
import { argumentsOf, type Json, type ToolCall, type ToolOutput, textBlocks } from '../../contract/message.js';
import type { SubagentProvider } from '../../contract/provider.js';
import type { SubagentResult } from '../../contract/result.js';
import { objectsIn } from '../../models/schema/json-in-text.js';
import { unlessAborted } from '../../util/abort.js';
import { attempt, messageOf } from '../../util/errors.js';
import { inexactIn } from '../../util/exact-numbers.js';
import { oneLine } from '../../util/text.js';
import { checkOutput } from '../plan/output-schema.js';
import { STRUCTURED_OUTPUT } from '../served-tools/definitions.js';
import type { Activation } from './activation.js';

const MAX_REMINDERS = 2;
/** How many steps may make an invalid call, and how many may make the very same one. */
const MAX_INVALID_STEPS = 6;
const MAX_IDENTICAL_STEPS = 3;
const MAX_PROBLEM_CHARS = 2000;
const NONE_GIVEN = 'none was given';

const SCHEMA_REMEDY = 'simplify the outputSchema, or try another model.';

/** It goes by the result alone, which may be a candidate's or have come from another machine. */
export const isSchemaFailure = ({ stopReason, diagnostic }: SubagentResult): boolean =>
  stopReason === 'error' && Boolean(diagnostic?.endsWith(SCHEMA_REMEDY));

/** Decides whether a turn's answer is accepted. If it is not, the model is told why, until its tries are used up. */
export class Acceptance {
  /** The structured output as a zod schema parsed it, which may be more than JSON can hold. */
  parsed: unknown;

  constructor(private readonly activation: Pick<Activation, 'child' | 'signal' | 'isWorking' | 'fail'>) {}

  async acceptCall(call: ToolCall): Promise<ToolOutput> {
    const problem = await this.offerCall(call);
    if (!problem) return { content: 'Accepted.' };
    if (this.isUndecided) this.rejectCall(call, problem);
    return { content: `That does not match the schema: ${problem}`, isError: true };
  }

  /** Takes the answer that a provider ended with. If that is not accepted, the turn has a new input or has failed. */
  async acceptAnswer(structured: unknown, provider: SubagentProvider): Promise<boolean> {
    const { child, signal } = this.activation;
    const { status } = child;
    if (!status.descriptor.profile.outputSchema || status.structured !== undefined) return true;
    const offered = structured === undefined ? this.offerText(status.output) : this.offerParsed(structured);
    const problem = await unlessAborted(offered, signal);
    if (!problem || signal.aborted) return !signal.aborted;

    const finalAnswers = this.reject({ problem }).filter(({ call }) => !call);
    if (finalAnswers.length <= MAX_REMINDERS && provider.prepareContinuable) {
      const reminder = `Your answer must be structured output that matches the schema, but ${problem}. Give it now.`;
      child.record({ type: 'input', content: textBlocks(reminder) });
    } else {
      // If the model gave up and answered in words, the problem with its last call says more.
      const lastCall = problem === NONE_GIVEN ? status.rejections.findLast(({ call }) => call) : undefined;
      this.giveUp('It gave no valid structured output', lastCall?.problem ?? problem);
    }
    return false;
  }

  private get isUndecided(): boolean {
    return this.activation.isWorking && this.activation.child.status.structured === undefined;
  }

  /** Steps are counted, not calls: the model makes all the calls of a step before it is told what was wrong. */
  private rejectCall({ arguments: args }: ToolCall, problem: string): void {
    const hash = createHash('sha256').update(args).digest('hex').slice(0, 16);
    const rejections = this.reject({ problem, call: { step: this.activation.child.status.step.number, hash } });
    const calls = rejections.flatMap(({ call }) => call ?? []);
    const steps = new Set(calls.map(({ step }) => step)).size;
    const identical = new Set(calls.filter((call) => call.hash === hash).map(({ step }) => step)).size;
    if (identical >= MAX_IDENTICAL_STEPS)
      this.giveUp(`It gave the same invalid structured output ${identical} times`, problem);
    else if (steps >= MAX_INVALID_STEPS) this.giveUp(`It gave invalid structured output ${steps} times`, problem);
  }

  private reject({ problem, call }: Rejection): readonly Rejection[] {
    this.activation.child.record({ type: 'rejected', problem: oneLine(problem, MAX_PROBLEM_CHARS), call });
    return this.activation.child.status.rejections;
  }

  private giveUp(what: string, problem: string): void {
    const diagnostic = `${what} (${oneLine(problem, MAX_PROBLEM_CHARS)}); ${SCHEMA_REMEDY}`;
    this.activation.fail({ stopReason: 'error', diagnostic });
  }

  private async offerCall(call: ToolCall): Promise<string | undefined> {
    let args: unknown;
    try {
      args = argumentsOf(call);
    } catch (error) {
      return messageOf(error);
    }
    return this.offer(args);
  }

  private async offerText(text: string): Promise<string | undefined> {
    const [object, ...others] = objectsIn(text);
    if (others.length > 0) return 'it held more than one JSON object';
    if (object)
      return inexactIn(text.slice(text.indexOf('{'), text.lastIndexOf('}'))) ?? this.offer(withoutCall(object));
    return /^\s*(```\w*\s*)?\{/.test(text) ? 'it was not valid JSON' : NONE_GIVEN;
  }

  /** An agent has read its model's JSON itself, and so has rounded any long number. */
  private async offerParsed(value: unknown): Promise<string | undefined> {
    return attempt(() => inexactIn(JSON.stringify(value))) ?? this.offer(value);
  }

  /** Records a structured output if it matches the schema, or else gives the problem. */
  async offer(value: unknown): Promise<string | undefined> {
    const { child } = this.activation;
    const { typed } = child.unstored;
    const checked = await checkOutput(child.descriptor.profile.outputSchema ?? {}, typed, value);
    if ('problem' in checked) return checked.problem;
    if (!this.isUndecided) return undefined;
    child.record({ type: 'structured', value: checked.value as Json });
    // If the log holds another value, a secret was taken out of it, and must stay out of the result.
    if (typed && child.status.structured === checked.value) this.parsed = checked.parsed;
    return undefined;
  }
}

/** A server that cannot parse its model's tool calls passes them on as text. */
function withoutCall(object: { name?: unknown; arguments?: unknown; parameters?: unknown }): unknown {
  return (object.name === STRUCTURED_OUTPUT && (object.arguments ?? object.parameters)) || object;
}
