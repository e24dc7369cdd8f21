import { createHash } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';

const MARKS = ['cache_control', 'prompt_cache_breakpoint'];

/** A request as the blocks that a vendor caches, in order. */
function blocksOf(body) {
  const parts = (content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []));
  const messages = body.messages ?? body.input;
  return [
    ...(body.tools ?? []),
    ...parts(body.system ?? body.instructions),
    ...messages.flatMap((message) =>
      message.content || message.output ? parts(message.content ?? message.output) : [message],
    ),
  ];
}

/**
 * A script that keeps the documented rules of Anthropic and of OpenAI from gpt-5.6: a prefix of 1,024 tokens or more is
 * written only at a breakpoint, there are at most four, and an entry can be read only once its reply has begun.
 * Anthropic looks back twenty blocks from each breakpoint. OpenAI adds one at the end, and keeps entries by key.
 */
export function cachingVendor(answer = () => ({ text: 'ok' })) {
  const entries = new Set();
  const bill = { uncached: 0, paid: 0 };
  async function script(request) {
    const { body } = request;
    const isClaude = body.model.includes('claude');
    const hash = createHash('sha256').update(isClaude ? '' : (body.prompt_cache_key ?? crypto.randomUUID()));
    let tokens = 0;
    const prefixes = blocksOf(body).map((block) => {
      const json = JSON.stringify(block, (key, value) => (MARKS.includes(key) ? undefined : value));
      tokens += Math.ceil(json.length / 4);
      return { id: hash.update(json).copy().digest('hex'), tokens, isMarked: MARKS.some((mark) => mark in block) };
    });
    if (!isClaude || body.cache_control) prefixes.at(-1).isMarked = true;
    const marks = prefixes.flatMap(({ isMarked }, index) => (isMarked ? index : []));
    if (isClaude && marks.length > 4) return { status: 400, error: 'A maximum of 4 blocks may be marked.' };
    const isSeen = (index) => marks.some((mark) => mark >= index && mark - index <= (isClaude ? 20 : 0));
    const cached = prefixes.findLast(({ id }, index) => isSeen(index) && entries.has(id))?.tokens ?? 0;
    const written = prefixes.filter((prefix) => prefix.isMarked && prefix.tokens >= 1024);
    const writes = Math.max(0, (written.at(-1)?.tokens ?? 0) - cached);
    bill.uncached += tokens;
    bill.paid += tokens - 0.9 * cached + 0.25 * writes;
    await setTimeout(20);
    for (const { id } of written) entries.add(id);
    return { ...answer(request), usage: { input: tokens, output: 5, cached } };
  }
  return { script, bill };
}
