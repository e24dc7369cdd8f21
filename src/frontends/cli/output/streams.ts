import { deferred } from '../../../util/deferred.js';
import { EXIT } from '../exit.js';
import { terminalSafe } from './text.js';

const gone = new AbortController();
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  const isNews = !gone.signal.aborted && error.code !== 'EPIPE';
  gone.abort(error);
  if (!isNews) return;
  note(`offshoot: Cannot write to standard output: ${error.message}.`);
  process.once('exit', () => {
    process.exitCode ||= EXIT.incomplete;
  });
});
process.stderr.on('error', () => {});

/** Aborts once standard output can take no more, as when `head` has seen enough. */
export const outputGone: AbortSignal = gone.signal;

/** Writes to standard output, which holds results only. It waits while the reader is behind. */
export async function print(text: string): Promise<void> {
  if (outputGone.aborted) return;
  const { promise, resolve } = deferred();
  if (!process.stdout.write(text, () => resolve())) await promise;
}

export async function printAll(texts: Iterable<string> | AsyncIterable<string>): Promise<void> {
  for await (const text of texts) {
    if (outputGone.aborted) return;
    await print(text);
  }
}

export function note(text: string): void {
  process.stderr.write(`${terminalSafe(text)}\n`);
}
