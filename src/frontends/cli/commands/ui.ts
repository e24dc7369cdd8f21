import type { Command } from 'commander';
import { shortPath } from '../../../config/text.js';
import { openDashboard } from '../dashboard.js';
import { type CommonFlags, flagValue } from '../flags.js';
import { note, print } from '../output/streams.js';
import { jsonLine } from '../output/text.js';
import { nextSignal } from '../signals.js';
import { StateFolder } from '../state-folder.js';

type Flags = CommonFlags & { port?: number; json?: boolean };

export function define(command: Command): void {
  command
    .description('Serves a live dashboard of every run in the state folder, on loopback, and prints the link to open.')
    .argument('[run]', 'the run that the link opens (default: the latest)')
    .option('--port <n>', 'default: any free one', flagValue(readPort))
    .option('--json', 'print the link, the origin and the token as one line of JSON')
    .action(ui);
}

function readPort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new Error('Expected a port from 0 to 65535.');
}

async function ui(id: string | undefined, flags: Flags): Promise<void> {
  const state = await StateFolder.open(flags);
  const run = id && state.run(id).id;
  await state.opened?.close();
  const dashboard = await openDashboard(state.folder, flags, flags.port);
  const signalled = nextSignal();
  const { origin, token } = dashboard;
  const link = dashboard.link(run);
  note(`Showing ${shortPath(state.folder)} until Ctrl-C. Whoever has this link can steer its children.`);
  await print(flags.json ? jsonLine({ link, origin, token }) : `${link}\n`);
  await signalled;
  await dashboard.close();
}
