import type { Command } from 'commander';
import { EXIT } from '../exit.js';
import type { CommonFlags } from '../flags.js';
import { note, print } from '../output/streams.js';
import { oneLine, painterFor, type Style, terminalSafe } from '../output/text.js';
import { StateFolder } from '../state-folder.js';

const STYLES: [RegExp, Style][] = [
  [/^(diff|---|\+\+\+) /, 'bold'],
  [/^@@/, 'cyan'],
  [/^\+/, 'green'],
  [/^-/, 'red'],
];

export function define(command: Command): void {
  command
    .description("Prints a task's edits as a patch, whether they are on its own branch or merged.")
    .argument('<task>', "a child's id, or the label of a task of the latest run")
    .action(diff);
}

async function diff(name: string, flags: CommonFlags): Promise<void> {
  const state = await StateFolder.open(flags);
  const { id, label } = state.child(name);
  try {
    const patch = await state.view.diffOf(id);
    if (patch) return await print(forOutput(patch.replace(/\n?$/, '\n')));
    const why = whyNoDiff(state, id);
    note(`"${oneLine(label, 60)}" ${why ?? 'changed nothing.'}`);
    if (why) process.exitCode = EXIT.incomplete;
  } finally {
    await state.view.close();
  }
}

/** A pipe or a file gets every byte, so that `git apply` takes it. */
function forOutput(patch: string): string {
  if (!process.stdout.isTTY) return patch;
  const paint = painterFor(process.stdout);
  return terminalSafe(patch).replace(/^.+$/gm, (line) => {
    const style = STYLES.find(([pattern]) => pattern.test(line))?.[1];
    return style ? paint(style, line) : line;
  });
}

function whyNoDiff({ store }: StateFolder, id: string): string | undefined {
  const ended = store.history(id).findLast((event) => event.type === 'result');
  if (!ended) return 'has not finished.';
  const { artifacts } = ended.result;
  const branch = artifacts.find((each) => each.type === 'branch');
  if (branch) return `left its edits on the branch ${branch.name}, which is not here any more.`;
  const files = artifacts.flatMap((each) => (each.type === 'file' ? each.path : []));
  return files.length > 0
    ? `had no worktree, and changed these in your folder: ${oneLine(files.join(', '), 1000)}`
    : undefined;
}
