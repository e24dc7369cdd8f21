import type { ModelConfig } from '../config/schema.js';

const REASONS_IN_SECRET = /(^|[/.])(o\d|gpt-([5-9]|\d\d)|gemini|grok)/i;

const isAskedToReason = ({ effort, options = {} }: ModelConfig): boolean =>
  (effort ?? 'none') !== 'none' || /thinking|reasoning/i.test(JSON.stringify(options));

/**
 * Whether a reply may hold output that is not sent as it is made, whatever the replies so far have shown. Claude's
 * thinking is summarised, and a call's arguments are held back until each is whole.
 */
export const mayHideOutput = (config: ModelConfig): boolean =>
  REASONS_IN_SECRET.test(config.model) || /claude/i.test(config.model) || isAskedToReason(config);

/** Whether silence may be reasoning. Anthropic's API and the Responses API say when that begins. */
export const reasonsSilently = ({ api, model, effort }: ModelConfig): boolean =>
  (api === 'openai-chat' || api === 'ai-sdk') && effort !== 'none' && REASONS_IN_SECRET.test(model);
