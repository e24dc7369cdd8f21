import { existsSync } from 'node:fs';
import type { TurnRecord } from './preset.js';

interface Reply {
  role: string;
  finish?: string;
  tokens: { input: number; output: number; reasoning: number; cache: { read: number; write: number } };
}

const STOP_REASONS: Record<string, TurnRecord['stopReason']> = { length: 'max_tokens', 'content-filter': 'refusal' };

/**
 * Over ACP, opencode gives only its last call's usage, and ends every turn in the same way. Its database has the rest.
 * That is not a public interface, so if it has changed we make do with what ACP said.
 */
export async function readTurn(file: string, sessionId: string, since: number): Promise<TurnRecord | undefined> {
  if (!existsSync(file)) return undefined;
  const { default: Sqlite } = await import('libsql');
  let db: InstanceType<typeof Sqlite> | undefined;
  try {
    db = new Sqlite(file, { readonly: true });
    const query = 'SELECT data FROM message WHERE session_id = ? AND time_created >= ? ORDER BY time_created';
    const rows = db.prepare(query).all(sessionId, since) as { data: string }[];
    const replies = rows.map(({ data }): Reply => JSON.parse(data)).filter(({ role }) => role === 'assistant');
    const sum = (count: (tokens: Reply['tokens']) => number): number =>
      replies.reduce((total, { tokens }) => total + count(tokens), 0);
    const usage = {
      inputTokens: sum(({ input, cache }) => input + cache.read + cache.write),
      outputTokens: sum(({ output, reasoning }) => output + reasoning),
      cachedTokens: sum(({ cache }) => cache.read),
      cacheWriteTokens: sum(({ cache }) => cache.write),
    };
    return { usage, stopReason: STOP_REASONS[replies.at(-1)?.finish ?? ''] };
  } catch {
    return undefined;
  } finally {
    db?.close();
  }
}
