import { repeated, tokensOf } from './audit.mjs';

/** The person refuses every third task's call. */
export const isAllowed = (name) => Number(name.slice(1)) % 3 > 0;

/**
 * Checks a finished run with approvals from outside. `effects` are the lines that its tool wrote, and `early` those that
 * were there before their call was answered. `askedAgain` were open after an answer had been acknowledged. `paid` are the
 * steps that the vendor billed in batches.
 */
export function auditWaits({ names, results, effects, early, askedAgain, paid, usage, servedTokens }) {
  const byName = new Map(results.map((result) => [result.label, result]));
  const written = new Set(effects);
  const isRight = (name) => {
    const { output } = byName.get(name) ?? {};
    if (!isAllowed(name)) return output === `<${name} refused>`;
    return output === `<${name} unsure>` || (output === `<${name} wrote>` && written.has(name));
  };
  return {
    'calls that ran unapproved': [...early, ...effects.filter((name) => !isAllowed(name))],
    'calls that ran twice': repeated(effects),
    'answers lost': [
      ...askedAgain,
      ...names.filter((name) => !isRight(name)).map((name) => `${name}: ${JSON.stringify(byName.get(name))}`),
    ],
    'requests paid for twice': repeated(paid),
    'wrong totals': servedTokens === tokensOf(usage) ? [] : [`${tokensOf(usage)} charged, ${servedTokens} served`],
  };
}
