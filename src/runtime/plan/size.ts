import type { Profile } from '../../contract/child.js';
import { likelyTokens } from '../../models/density.js';
import { estimateText } from '../../models/estimate.js';

const SYSTEM_TOKENS = { ours: 90, agent: 12_000 };

/** About how many tokens a child is sent before its prompt. */
export function preambleTokensOf({ route, persona, instructions, tools: served }: Profile): number {
  const { outside, tools = [] } = route[0]?.plan ?? {};
  return (
    SYSTEM_TOKENS[outside ? 'agent' : 'ours'] +
    likelyTokens(persona ?? '') +
    likelyTokens(instructions || '') +
    estimateText(JSON.stringify([tools, served]))
  );
}
