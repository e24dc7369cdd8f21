import { relative, resolve } from 'node:path';
import { estimateText } from '../../src/contract/estimate.js';
import type { Turn } from '../../src/contract/provider.js';
import { excerpt } from '../../src/contract/text.js';
import type { TokenCounts } from '../../src/contract/usage.js';
import { markWriting } from '../../src/sandbox/changes.js';
import type { Session } from './backend.js';

/** The log keeps this much of a tool's output. The agent's own session has all of it. */
const MAX_RESULT_CHARS = 40_000;
const COUNTS = ['inputTokens', 'outputTokens', 'cachedTokens', 'cacheWriteTokens', 'cost'] as const;

/** A fallback may come after another provider's checkpoint, so each names its own. */
export type Checkpoint = { provider: string; session?: Session };

const NO_TOKENS: TokenCounts = { inputTokens: 0, outputTokens: 0 };

/** `a + sign × b`. A count that neither has stays absent, so that the runtime can work out the cost. */
function combine(a: TokenCounts, sign: 1 | -1, b: TokenCounts): TokenCounts {
  const result = { ...a };
  for (const key of COUNTS) {
    if (a[key] !== undefined || b[key] !== undefined) result[key] = (a[key] ?? 0) + sign * (b[key] ?? 0);
  }
  return result;
}

/** Turns what an agent says into a provider's events: totals into deltas, and repeated notices into one. */
export class Recorder {
  /** The text of the latest step. */
  text = '';
  /** Whether the latest step called a tool. */
  called = false;
  /** Whether any step did. */
  hasCalled = false;
  private stepIsOpen = false;
  private stepUsage: TokenCounts | undefined;
  private turnUsage = NO_TOKENS;
  private unsaved: Checkpoint | undefined;
  private modelSpoke = false;
  /** The tool's name for each call that has no result yet. */
  private readonly calls = new Map<string, string>();

  constructor(
    private readonly turn: Pick<Turn, 'report' | 'cwd' | 'descriptor'>,
    private readonly provider: string,
  ) {}

  get inStep(): boolean {
    return this.stepIsOpen;
  }

  get awaitsResults(): boolean {
    return this.calls.size > 0;
  }

  /** It is stored only once the model has answered, since an agent may not save a session before then. */
  session(session: Session | undefined): void {
    this.unsaved = { provider: this.provider, ...(session && { session }) };
    if (this.modelSpoke) this.heard();
  }

  beginStep(): void {
    this.text = '';
    this.called = false;
    this.stepIsOpen = true;
    this.stepUsage = undefined;
    this.turn.report({ type: 'step' });
  }

  /** Whatever the model says next belongs to a new step. */
  endStep(): void {
    this.stepIsOpen = false;
  }

  ensureStep(): void {
    if (!this.stepIsOpen) this.beginStep();
  }

  say(text: string): void {
    if (!text) return;
    this.ensureStep();
    this.heard();
    this.text += text;
    this.turn.report({ type: 'text', text });
  }

  restart(): void {
    this.text = '';
    this.turn.report({ type: 'restart' });
  }

  /** A call that is still open is reported only once. */
  call(id: string, name: string, args: unknown): void {
    if (this.calls.has(id)) return;
    this.heard();
    this.called = this.hasCalled = true;
    this.calls.set(id, name);
    this.turn.report({
      type: 'tool-call',
      id,
      name,
      arguments: typeof args === 'string' ? args : JSON.stringify(args ?? {}),
    });
  }

  result(callId: string, output: string, isError = false): void {
    const name = this.calls.get(callId);
    if (name === undefined) return;
    this.calls.delete(callId);
    const kept = excerpt(output, 0, MAX_RESULT_CHARS);
    const content = kept.length < output.length ? `${kept}\n[${output.length - kept.length} more characters]` : output;
    this.turn.report({ type: 'tool-result', result: { callId, name, content, isError } });
  }

  changed(path: string): void {
    const { cwd, descriptor } = this.turn;
    markWriting(descriptor.id, cwd, path)();
    this.turn.report({ type: 'artifact', artifact: { type: 'file', path: relative(cwd, resolve(cwd, path)) } });
  }

  /** What the latest step has used so far. */
  stepUsed(total: TokenCounts): void {
    const earlier = this.stepUsage ?? NO_TOKENS;
    this.stepUsage = total;
    this.alsoUsed(combine(total, -1, earlier));
  }

  /** What the whole turn has used, by the agent's final count. */
  turnUsed(total: TokenCounts): void {
    this.alsoUsed(combine(total, -1, this.turnUsage));
    this.endStep();
  }

  alsoUsed(counts: TokenCounts): void {
    this.turnUsage = combine(this.turnUsage, 1, counts);
    this.turn.report({ type: 'usage', ...counts });
  }

  /** A call that the server turned away cost nothing, and must not be estimated. */
  failed(): void {
    if (this.stepIsOpen && !this.stepUsage && !this.text && !this.called) this.stepUsed(NO_TOKENS);
  }

  /** The turn did not complete. Some APIs count a reply's input as it begins, and its output only if it ends. */
  brokeOff(): void {
    const isHalfCounted = this.stepIsOpen && this.text && this.stepUsage && this.stepUsage.outputTokens <= 1;
    if (isHalfCounted && !this.called)
      this.alsoUsed({ inputTokens: 0, outputTokens: estimateText(this.text), estimated: true });
  }

  private heard(): void {
    this.modelSpoke = true;
    if (this.unsaved) this.turn.report({ type: 'checkpoint', data: this.unsaved });
    this.unsaved = undefined;
  }
}
