import { SubagentError } from '../../contract/errors.js';
import type { Answer, Question } from '../../contract/question.js';
import { StoreView } from '../../runtime/read/view.js';
import { abortOnAny, sleep } from '../../util/abort.js';
import { Keyboard } from './ask.js';
import type { LiveView } from './output/live.js';
import { answerWords, questionText } from './output/questions.js';
import { note } from './output/streams.js';
import { commandFor } from './state-folder.js';
import type { CommandContext } from './supervise.js';

const LOOK_MS = 250;
/** With no terminal, this many are printed. `offshoot questions` has the rest. */
const MAX_PRINTED = 20;

const DECISION = /^(?:(y|yes)|(a|always)|(n|no|never)\b[\s,:]*(.*))$/is;

/** Shows a run's questions as they come, whichever process has it. At a terminal it takes the answers too. */
export class Asking {
  private readonly printed = new Set<string>();
  private readonly over: AbortController;
  private readonly done: Promise<void>;
  /** What was to be written while a question was on the screen waits for this. */
  prompt: Promise<unknown> | undefined;

  constructor(
    private readonly context: CommandContext,
    private readonly run: string,
    private readonly live: LiveView | undefined,
  ) {
    this.over = abortOnAny([context.stopped]);
    // A store that cannot be read ends the command by itself.
    this.done = this.follow().catch(() => {});
  }

  async close(): Promise<void> {
    this.over.abort();
    await this.done;
  }

  private async follow(): Promise<void> {
    const { signal } = this.over;
    const view = StoreView.open(this.context.config.state);
    try {
      let hasKeyboard = true;
      while (view && !signal.aborted) {
        const [first] = view.questions(this.run, 1);
        if (first && hasKeyboard) hasKeyboard = await this.askAtTerminal(first, view);
        else {
          if (first) this.print(view);
          await sleep(LOOK_MS, signal);
        }
      }
    } finally {
      await view?.close();
    }
  }

  private print(view: StoreView): void {
    const command = (words: string): string => commandFor(this.context.config.state, words);
    const say = (text: string): void => (this.live ? this.live.above(() => note(text)) : note(text));
    for (const question of this.printed.size > MAX_PRINTED ? [] : view.questions(this.run, MAX_PRINTED + 1)) {
      if (this.printed.has(question.id) || this.printed.size > MAX_PRINTED) continue;
      this.printed.add(question.id);
      if (this.printed.size > MAX_PRINTED) say(`More are waiting. List them with: ${command(`questions ${this.run}`)}`);
      else say(`${questionText(question, view.stored)}\nIt waits for: ${command(answerWords(question))}`);
    }
  }

  /** Says whether someone is there to ask. */
  private async askAtTerminal(question: Question, view: StoreView): Promise<boolean> {
    await Keyboard.dropTyped();
    const keyboard = Keyboard.open();
    if (!keyboard) return false;
    const settled = abortOnAny([this.over.signal]);
    const isOpen = (): boolean => view.questions(this.run, 1)[0]?.id === question.id;
    const timer = setInterval(() => isOpen() || settled.abort(), LOOK_MS);
    const showLive = this.live?.hide();
    const asked = this.read(question, view, keyboard, settled.signal);
    this.prompt = asked;
    const answer = await asked;
    const isSettled = settled.signal.aborted;
    if (answer === undefined) note(isSettled && !this.over.signal.aborted ? '(It is no longer open.)' : '');
    this.prompt = undefined;
    clearInterval(timer);
    settled.abort();
    keyboard.close();
    if (answer !== undefined) await this.context.runtime.answer(question.id, answer).catch(noteRefusal);
    showLive?.();
    return answer !== undefined || isSettled;
  }

  private async read(
    question: Question,
    view: StoreView,
    keyboard: Keyboard,
    signal: AbortSignal,
  ): Promise<Answer | undefined> {
    note(questionText(question, view.stored));
    for (;;) {
      const line = await keyboard.ask('text' in question ? '> ' : 'Allow it? [yes, no REASON, always, never] ', signal);
      const answer = line && ('text' in question ? line : decisionIn(line));
      if (answer || line === undefined) return answer || undefined;
    }
  }
}

function decisionIn(line: string): Answer | undefined {
  const [, yes, always, no, reason] = DECISION.exec(line) ?? [];
  if (yes || always) return { allow: true, ...(always && { always: true }) };
  return no ? { allow: false, reason: reason || undefined, ...(no.length > 2 && { always: true }) } : undefined;
}

function noteRefusal(error: unknown): void {
  if (!(error instanceof SubagentError)) throw error;
  note(`offshoot: ${error.message}`);
}
