import type { Command } from 'commander';
import { isTrusted } from '../../../config/discover.js';
import { invalid } from '../../../contract/errors.js';
import { EXIT } from '../exit.js';
import { note } from '../output/streams.js';
import { offerTrust } from '../trust.js';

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
  const agreed = await offerTrust(folder);
  if (agreed === undefined) throw invalid('Only a person can trust a folder; run this at a terminal.');
  if (!agreed) process.exitCode = EXIT.incomplete;
}
