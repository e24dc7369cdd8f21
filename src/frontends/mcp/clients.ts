export interface Limits {
  /** Safely below its timeout. */
  patienceMs: number;
  /** Safely below the size at which it cuts a result. */
  maxResultBytes: number;
}

export interface KnownClient extends Limits {
  provider?: string;
  /** It cancels in the same words for its own timeout as when its user stops it. */
  hidesTimeouts?: boolean;
}

/** By the name that a client gives. The MCP SDKs' own default timeout is a minute. */
export function clientNamed(name = ''): KnownClient {
  if (name.startsWith('codex'))
    return { patienceMs: 240_000, maxResultBytes: 10_000, provider: 'codex', hidesTimeouts: true };
  if (name !== 'claude-code') return { patienceMs: 50_000, maxResultBytes: 10_000 };
  // Claude Code has a timeout only if this is set, and passes its environment on.
  const timeout = Number(process.env.MCP_TOOL_TIMEOUT) || Number.POSITIVE_INFINITY;
  return { patienceMs: Math.min(600_000, 0.8 * timeout), maxResultBytes: 40_000, provider: 'claude-code' };
}
