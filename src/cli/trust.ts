import { openSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { createInterface } from 'node:readline';
import { ReadStream } from 'node:tty';
import { trust } from '../config/discover.js';
import { invalid } from '../contract/errors.js';
import { note } from './output/streams.js';
import { oneLine } from './output/text.js';

/** With nobody to ask it refuses, since going on without the file could drop its budgets and its sandbox. */
export async function askToTrust(file: string): Promise<boolean> {
  const name = basename(file);
  const keyboard = openKeyboard();
  if (!keyboard) {
    throw invalid(
      `${name} is here, but this folder is not trusted, and a config can run code and receive your keys. ` +
        `Pass --config ${name} to use it or --no-config to go on without it, or run this once at a terminal.`,
    );
  }
  note(`${oneLine(file, 1000)} can run code on this machine and receive your keys.`);
  process.stderr.write('Trust this folder from now on? [y/N] ');
  const { value: answer = '' } = await createInterface({ input: keyboard })[Symbol.asyncIterator]().next();
  keyboard.destroy();
  const agreed = /^y(es)?$/i.test(answer.trim());
  if (agreed) trust(dirname(file));
  else note(`Going on without ${name}.`);
  return agreed;
}

/** Not standard input, which may be carrying the tasks. */
function openKeyboard(): ReadStream | undefined {
  if (!process.stderr.isTTY) return undefined;
  try {
    return new ReadStream(openSync(process.platform === 'win32' ? '\\\\.\\CONIN$' : '/dev/tty', 'r'));
  } catch {
    return undefined;
  }
}
