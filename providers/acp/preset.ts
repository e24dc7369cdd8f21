import type { Job, Launch } from '../external/backend.js';

/** How an agent reports its tokens. ACP leaves that open. */
export type Metering =
  /** A `usage_update` after each model call, and the turn's total with the response. */
  | 'each-call'
  /** Only the last call's usage, with the response. */
  | 'last-call'
  /** Perhaps the turn's total with the response. */
  | 'unknown';

/** What we know of one ACP agent beyond the protocol. */
export interface Preset {
  metering: Metering;
  /** About how many tokens its system prompt and tools take. */
  overheadTokens: number;
  /** It is given the model as it starts, and not through the session's options. */
  takesModel?: boolean;
  /** `confine` says what the agent needs if it is confined. */
  launch(job: Job, isConfined: boolean): Promise<Launch>;
}

export const plain: Preset = {
  metering: 'unknown',
  overheadTokens: 0,
  launch: async ({ settings }) => ({ args: settings.args ?? [] }),
};
