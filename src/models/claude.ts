export interface ClaudeTraits {
  outputLimit: number;
  /** `budget`: by a number of tokens. `adaptive`: by an effort. `always`: by an effort, and it cannot be turned off. */
  thinking: 'never' | 'budget' | 'adaptive' | 'always';
}

/**
 * The first match counts. From `getModelCapabilities` in @ai-sdk/anthropic 3 and 4, and for Claude 3.7 from
 * https://github.com/coolcline/CoolCline/issues/23.
 */
const FAMILIES: [RegExp, ClaudeTraits][] = [
  [/claude-3[-.]7/, { outputLimit: 64_000, thinking: 'budget' }],
  [/claude-(instant|v?2|3)/, { outputLimit: 4096, thinking: 'never' }],
  [/claude-opus-4([-.][01]\b|[-@]\d{8}|$)/, { outputLimit: 32_000, thinking: 'budget' }],
  [/claude-\w+-4([-.][05]\b|[-@]\d{8}|$)/, { outputLimit: 64_000, thinking: 'budget' }],
  [/claude-(fable|mythos|(opus|sonnet)-5[-.][5-9]\b)/, { outputLimit: 128_000, thinking: 'always' }],
  [/claude-/, { outputLimit: 128_000, thinking: 'adaptive' }],
];

/** Other vendors' models behind Anthropic's API. One that takes less says so, and is then asked for less. */
const OTHER: ClaudeTraits = { outputLimit: 32_000, thinking: 'budget' };

export const traitsOf = (model: string): ClaudeTraits => FAMILIES.find(([id]) => id.test(model))?.[1] ?? OTHER;
