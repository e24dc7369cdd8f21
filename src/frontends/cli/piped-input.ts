import { fstatSync } from 'node:fs';
import { readAll } from '../../config/text.js';
import { attempt } from '../../util/errors.js';
import { MAX_FILE_BYTES } from '../../util/files/io.js';
import { note } from './output/streams.js';

const PATIENCE_MS = 1000;

/** What a shell's `|` and `<` give. A terminal is not that, and nor is the socket that a program leaves open for its child. */
export function isPipedOrRedirected(): boolean {
  const stats = attempt(() => fstatSync(0));
  return Boolean(stats?.isFIFO() || stats?.isFile());
}

export async function readStandardInput(): Promise<Buffer> {
  const advice = 'Waiting for standard input to end, to attach it. To go without it, add </dev/null.';
  const timer = setTimeout(() => note(advice), PATIENCE_MS);
  return readAll(process.stdin, 'standard input', MAX_FILE_BYTES).finally(() => clearTimeout(timer));
}
