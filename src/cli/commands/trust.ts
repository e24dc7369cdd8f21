import type { Command } from 'commander';
import { isTrusted, trust } from '../../config/discover.js';
import { invalid } from '../../contract/errors.js';
import { ask } from '../ask.js';
import { EXIT } from '../exit.js';
import { note } from '../output/streams.js';
import { oneLine } from '../output/text.js';

export function define(command: Command): void {
  command
    .description(
      "Asks whether to use this folder's config file and agent definitions from now on. mcp and acp cannot ask.",
    )
    .action(trustFolder);
}

async function trustFolder(): Promise<void> {
  const folder = process.cwd();
  if (isTrusted(folder)) return note('This folder is trusted already.');
  const agreed = await ask(
    `A config in ${oneLine(folder, 1000)} can run code on this machine and receive your keys.\nTrust this folder from now on?`,
  );
  if (agreed === undefined) throw invalid('Only a person can trust a folder; run this at a terminal.');
  if (agreed) trust(folder);
  else process.exitCode = EXIT.incomplete;
}
