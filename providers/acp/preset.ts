import type { TokenCounts } from '../../src/contract/usage.js';
import type { AgentSpec, Launch } from '../external/types.js';

/** How an agent reports its tokens. ACP leaves that open. */
export type Metering =
  /** Each step and what it used, in `_meta.offshoot`. */
  | 'exact'
  /** A `usage_update` after each model call, and the turn's total with the response. */
  | 'each-call'
  /** Only the last call's usage, with the response. */
  | 'last-call'
  /** Perhaps the turn's total with the response. */
  | 'unknown';

export interface TurnRecord {
  /** The true stop reason, where the agent said `end_turn` in its place. */
  stopReason: 'max_tokens' | 'refusal' | undefined;
  usage?: TokenCounts;
}

export interface Preset {
  metering: Metering;
  /** About how many tokens its system prompt and tools take. */
  overheadTokens: number;
  /** It is given the model and the effort as it starts, and not through the session's options. */
  takesModel?: boolean;
  /** It erases a turn that is cancelled or fails from its session, finished steps and all. A killed one is kept. */
  erasesTurns?: boolean;
  /** It enforces our sandbox itself, so we do not confine it. */
  confinesItself?: boolean;
  /** What it has recorded of the turn that began at `since`, and did not tell us. `used` is its last context. */
  record?(spec: AgentSpec, sessionId: string, since: number, used: number): Promise<TurnRecord | undefined>;
  launch(spec: AgentSpec): Promise<Launch>;
}

export const plain: Preset = {
  metering: 'unknown',
  overheadTokens: 0,
  launch: async ({ settings }) => ({ args: settings.args ?? [] }),
};
