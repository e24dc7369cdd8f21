import { relative, resolve } from 'node:path';
import type { Login } from '../../src/contract/backend.js';
import type { Json } from '../../src/contract/message.js';
import type { Price } from '../../src/contract/price.js';
import type { Turn } from '../../src/contract/provider.js';
import type { TokenCounts } from '../../src/contract/usage.js';
import { estimateText } from '../../src/models/estimate.js';
import { attempt } from '../../src/util/errors.js';
import { readBytes } from '../../src/util/files/io.js';
import { realPath } from '../../src/util/files/paths.js';
import { excerpt } from '../../src/util/text.js';
import { hashOf } from '../../src/workspace/checks/notes.js';
import { markWriting } from '../../src/workspace/sandbox/changes.js';
import { pathsIn, refusalOf } from './calls.js';
import { NO_TOKENS, UsageTally } from './usage.js';

/** The log keeps this much of a tool's output. The agent's own session has all of it. */
const MAX_RESULT_CHARS = 40_000;

export type AgentSession = {
  id: string;
  memo?: Json;
  /** Where it is kept, so that `gc` finds it whatever the config says by then. */
  home?: { agent: 'codex' | 'claude-code'; folder: string };
};

/** It names its provider, since after a fallback the latest checkpoint may be another provider's. */
export type Checkpoint = { provider: string; session?: AgentSession };

/** Turns what an agent says into a provider's events, and reports each thing once however often the agent says it. */
export class Recorder {
  readonly usage: UsageTally;
  text = '';
  called = false;
  /** Whether any step did. */
  hasCalled = false;
  inStep = false;
  hasAnswered = false;
  private unsaved: Checkpoint | undefined;
  private readonly calls = new Map<string, { name: string; args: unknown }>();
  private readonly writes = new Map<string, string>();
  /** Where files are protected: the hash that each had when a call last named it. */
  private readonly hashes = new Map<string, string | undefined>();

  constructor(
    private readonly turn: Pick<Turn, 'report' | 'cwd' | 'descriptor' | 'protectedFolders'>,
    private readonly provider: string,
  ) {
    this.usage = new UsageTally(turn);
  }

  /** It is stored only once the model has answered, since an agent may not save a session before then. */
  session(session: AgentSession | undefined): void {
    this.unsaved = { provider: this.provider, ...(session && { session }) };
    if (this.hasAnswered) this.saveCheckpoint();
  }

  beginStep(): void {
    this.text = '';
    this.called = false;
    this.inStep = true;
    this.usage.beginStep();
    this.turn.report({ type: 'step' });
  }

  endStep(): void {
    this.inStep = false;
  }

  ensureStep(): void {
    if (!this.inStep) this.beginStep();
  }

  say(text: string): void {
    if (!text) return;
    this.ensureStep();
    this.saveCheckpoint();
    this.text += text;
    this.turn.report({ type: 'text', text });
  }

  /** Reasoning, or a piece of a call's arguments. It is paid for even if the step is cut off before it is counted. */
  write(unshown: string): void {
    if (unshown) this.turn.report({ type: 'writing', tokens: estimateText(unshown) });
  }

  /** The agent has named its model. */
  priced(price: Price | undefined): void {
    if (price) this.turn.report({ type: 'price', price });
  }

  billed(login: Login | undefined): void {
    if (login) this.turn.report({ type: 'login', login });
  }

  restart(): void {
    this.text = '';
    this.turn.report({ type: 'restart' });
  }

  /** A call that is still open is reported only once. */
  call(id: string, name: string, args: unknown): void {
    if (this.calls.has(id)) return;
    this.saveCheckpoint();
    this.called = this.hasCalled = true;
    this.calls.set(id, { name, args });
    if (this.turn.protectedFolders.length > 0)
      for (const path of pathsIn(args)) this.hashes.set(resolve(this.turn.cwd, path), this.hashAt(path));
    this.turn.report({
      type: 'tool-call',
      id,
      name,
      arguments: typeof args === 'string' ? args : JSON.stringify(args ?? {}),
    });
  }

  willWrite(callId: string, path: string): void {
    this.writes.set(callId, path);
  }

  result(callId: string, output: string, isError = false): void {
    const path = this.writes.get(callId);
    this.writes.delete(callId);
    if (path && !isError) this.changed(path);
    const call = this.calls.get(callId);
    if (!call) return;
    const { name } = call;
    this.calls.delete(callId);
    const kept = excerpt(output, 0, MAX_RESULT_CHARS);
    const content = kept.length < output.length ? `${kept}\n[${output.length - kept.length} more characters]` : output;
    this.turn.report({
      type: 'tool-result',
      result: { callId, name, content, isError, ...(isError && refusalOf(call, output)) },
    });
  }

  changed(path: string): void {
    const { cwd, descriptor, protectedFolders, report } = this.turn;
    const file = resolve(cwd, path);
    markWriting(descriptor.id, cwd, path)();
    if (protectedFolders.length > 0)
      report({ type: 'wrote', path: relative(cwd, file), before: this.hashes.get(file), after: this.hashAt(path) });
    this.hashes.delete(file);
    report({ type: 'artifact', artifact: { type: 'file', path: relative(cwd, file) } });
  }

  turnEnded(total: TokenCounts): void {
    this.usage.setTurn(total);
    this.endStep();
  }

  /** A call that the server turned away cost nothing, and must not be estimated. */
  failed(): void {
    if (this.inStep && !this.usage.step && !this.text && !this.called) this.usage.setStep(NO_TOKENS);
  }

  private hashAt(path: string): string | undefined {
    return attempt(() => hashOf(readBytes(realPath(resolve(this.turn.cwd, path)))));
  }

  private saveCheckpoint(): void {
    this.hasAnswered = true;
    if (this.unsaved) this.turn.report({ type: 'checkpoint', data: this.unsaved });
    this.unsaved = undefined;
  }
}
