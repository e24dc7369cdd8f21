import { harmless } from './text.js';

const gone = new AbortController();
process.stdout.on('error', (error) => gone.abort(error));
process.stderr.on('error', () => {});

/** Aborts once standard output can take no more, as when `head` has seen enough. */
export const outputGone: AbortSignal = gone.signal;

/** Writes to standard output, which holds results only. It waits while the reader is behind. */
export async function print(text: string): Promise<void> {
  if (outputGone.aborted) return;
  let written: () => void = () => {};
  if (process.stdout.write(text, () => written())) return;
  await new Promise<void>((resolve) => {
    written = resolve;
  });
}

export async function printAll(texts: Iterable<string> | AsyncIterable<string>): Promise<void> {
  for await (const text of texts) {
    if (outputGone.aborted) return;
    await print(text);
  }
}

/** Tells the person something, on standard error. */
export function note(text: string): void {
  process.stderr.write(`${harmless(text)}\n`);
}
