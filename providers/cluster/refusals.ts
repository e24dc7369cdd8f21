import { messageOf } from '../../src/util/errors.js';
import type { Logger } from '../../src/util/logger.js';
import { oneLine } from '../../src/util/text.js';

/** By the first word of the server's error. */
const REMEDIES: Record<string, string> = {
  OOM: 'it is out of memory; raise its maxmemory, or remove other keys',
  READONLY: 'it is a replica; promote it, or point its address at the primary',
  MASTERDOWN: 'it is a replica whose primary is away; promote it, or point its address at the primary',
  MISCONF: 'it cannot save to its disk; see its log',
  NOREPLICAS: 'too few of its replicas are in step; see min-replicas-to-write',
};

/** Why the server refused a command. Nothing for any other failure, such as a connection that has closed. */
export function refusalOf(error: unknown): string | undefined {
  // A transaction is refused as a whole, with the causes attached.
  const { name, previousErrors } = error as Error & { previousErrors?: Error[] };
  if (name !== 'ReplyError') return undefined;
  const message = messageOf(previousErrors?.[0] ?? error);
  return REMEDIES[message.split(' ')[0] ?? ''] ?? oneLine(message, 200);
}

/** Tells the operator when a server begins to refuse writes, and when it takes them again. */
export function logRefusals(server: string, log: Logger): (refusal: string | undefined) => void {
  return (refusal) =>
    refusal
      ? log('warn', `Redis refuses writes, so tasks wait: ${refusal}`, { server })
      : log('warn', 'Redis takes writes again', { server });
}
