import type { ContentBlock } from '@agentclientprotocol/sdk';
// What one Offshoot tells another over ACP, beyond the protocol.
import * as z from 'zod';
import type { InputBlock } from './message.js';
import { STOP_REASONS } from './result.js';
import type { TokenCounts } from './usage.js';

/** The file that `offshoot acp --backend-of` names. Depth, sandbox and tools come in the environment. */
export const backendOrderSchema = z.object({
  persona: z.string().optional(),
  delegate: z.boolean(),
  /** The outer Offshoot's own files, which a child may not read, or not write. */
  hidden: z.array(z.string()),
  locked: z.array(z.string()),
});

export type BackendOrder = z.output<typeof backendOrderSchema>;

/** `_meta.offshoot` of a `session_info_update`. */
export interface Metered {
  /** This model call of the turn begins, counting from 1. */
  step?: number;
  /** What was just spent, by the session or a subagent of it. */
  usage?: TokenCounts;
}

/** The data of the error that ends a prompt, where ACP has no stop reason for what happened. */
export const stopCauseSchema = z.object({
  stopReason: z.enum(STOP_REASONS).exclude(['completed']),
  diagnostic: z.string(),
});

export function toAcpContent(block: InputBlock): ContentBlock {
  if (block.type === 'text') return block;
  const { mediaType: mimeType, data } = block;
  if (block.type === 'image') return { type: 'image', mimeType, data };
  return { type: 'resource', resource: { uri: 'file:///document.pdf', mimeType, blob: data } };
}
