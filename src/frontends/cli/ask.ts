import { openSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { ReadStream } from 'node:tty';
import { attempt } from '../../util/errors.js';
import { terminalSafe } from './output/text.js';

/** Asks at the terminal, where anything but yes is no. With nobody to ask, it gives `undefined`. */
export async function ask(question: string): Promise<boolean | undefined> {
  // Not standard input, which may be carrying the tasks.
  const device = process.platform === 'win32' ? '\\\\.\\CONIN$' : '/dev/tty';
  const keyboard = process.stderr.isTTY && attempt(() => new ReadStream(openSync(device, 'r')));
  if (!keyboard) return undefined;
  process.stderr.write(`${terminalSafe(question)} [y/N] `);
  const { value: answer = '' } = await createInterface({ input: keyboard })[Symbol.asyncIterator]().next();
  keyboard.destroy();
  return /^y(es)?$/i.test(answer.trim());
}
