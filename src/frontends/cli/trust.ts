import { basename, dirname } from 'node:path';
import { trust } from '../../config/discover.js';
import { invalid } from '../../contract/errors.js';
import { ask } from './ask.js';
import { note } from './output/streams.js';
import { oneLine } from './output/text.js';

export async function offerTrust(folder: string): Promise<boolean | undefined> {
  const agreed = await ask(
    `A config in ${oneLine(folder, 1000)} can run code on this machine and receive your keys.\nTrust this folder from now on?`,
  );
  if (agreed) trust(folder);
  return agreed;
}

/** With nobody to ask it refuses, since going on without the file could drop its budgets and its sandbox. */
export async function askToTrust(file: string): Promise<boolean> {
  const name = basename(file);
  const agreed = await offerTrust(dirname(file));
  if (agreed === undefined) {
    throw invalid(
      `${name} is here, but this folder is not trusted, and a config can run code and receive your keys. ` +
        `Pass --config ${name} to use it or --no-config to go on without it, or run this once at a terminal.`,
    );
  }
  if (!agreed) note(`Going on without ${name}.`);
  return agreed;
}
