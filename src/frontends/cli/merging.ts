import { MERGE_STATUSES, type MergeOptions, type MergeResult } from '../../contract/merge.js';
import type { SubagentResult } from '../../contract/result.js';
import { Processes } from '../../process/processes.js';
import { Target } from '../../runtime/merge/target.js';
import { shellWord } from '../../util/text.js';
import { Git } from '../../workspace/git/git.js';
import { repositoryFor } from '../../workspace/worktrees/location.js';
import { EXIT } from './exit.js';
import type { ResultFormat } from './output/results.js';
import { note, print } from './output/streams.js';
import { counted, indent, jsonLine, oneLine, type Paint, painterFor } from './output/text.js';
import { commandFor } from './state-folder.js';
import type { CommandContext } from './supervise.js';

/** So that a branch which nothing could land on is refused before any task is paid for. */
export async function verifyTarget(cwd: string, branch: string): Promise<void> {
  const processes = new Processes();
  try {
    await new Target(Git.forObjects(processes, repositoryFor(cwd)), branch).verify();
  } finally {
    await processes.close();
  }
}

/** Lands a run, has `show` print the results, and gives the exit status. */
export async function mergeRun(
  { runtime, config, stopped }: CommandContext,
  run: string,
  options: MergeOptions,
  show: (results: MergeResult[]) => Promise<void>,
): Promise<number> {
  const { into, check } = options;
  const again = commandFor(
    config.state,
    `merge ${run} --into ${shellWord(into)}${check ? ` --check ${shellWord(check)}` : ''}`,
  );
  note(`Merging into ${into}…`);
  const results = await runtime.merge(run, options).catch((error) => {
    if (stopped.aborted) note(`What has landed stays. Carry on with: ${again}`);
    throw error;
  });
  await show(results);
  const counts = MERGE_STATUSES.map(
    (status) => [status, results.filter((each) => each.status === status).length] as const,
  );
  const mended = results.filter(({ status, mender }) => status === 'merged' && mender).length;
  const parts = counts.flatMap(([status, count]) => (count > 0 ? `${count} ${status}` : []));
  note(
    `${counted(results.length, 'task')} for ${into}: ${parts.join(', ')}${mended > 0 ? ` (${mended} mended by a child)` : ''}`,
  );
  if (results.some(({ status }) => status === 'merged')) note(`Review it: git log -p HEAD..${shellWord(into)}`);
  return results.every(({ status }) => status === 'merged') ? EXIT.ok : EXIT.incomplete;
}

export function mergeText(result: MergeResult, paint: Paint = painterFor(process.stdout)): string {
  const { label, status, commit, branch, mender, diagnostic } = result;
  const [mark, style] = status === 'merged' ? (['✓', 'green'] as const) : (['✗', 'yellow'] as const);
  const facts = [
    commit?.slice(0, 10),
    mender && status === 'merged' && `mended by ${mender}`,
    branch && `kept ${branch}`,
  ];
  const title = `${paint(style, mark)} ${paint('bold', oneLine(label))}  ${paint(style, status)}  ${paint('dim', facts.filter(Boolean).join(' · '))}`;
  return `${title.trimEnd()}\n${diagnostic ? `${indent(oneLine(diagnostic, 2000))}\n` : ''}`;
}

/** For `run --merge`. Results in JSON have been held back, and each now gets its task's `status` and `merge`. */
export async function mergeAfterRun(
  context: CommandContext,
  run: string,
  options: MergeOptions,
  format: ResultFormat,
): Promise<number> {
  let merges: MergeResult[] = [];
  const printJson = async (): Promise<void> => {
    const byId = new Map(merges.map((each) => [each.id, each]));
    const results: SubagentResult[] = [];
    for await (const result of context.runtime.results(run)) results.push(result);
    for (const result of results.sort((a, b) => (a.index ?? 0) - (b.index ?? 0))) {
      const { id, label, status, ...merge } = byId.get(result.id) ?? {};
      await print(jsonLine({ ...result, ...(status && { status, merge }) }));
    }
  };
  try {
    return await mergeRun(context, run, options, async (results) => {
      merges = results;
      if (format === 'text') for (const result of results) await print(mergeText(result));
      if (format === 'csv') for (const result of results) note(mergeText(result, painterFor(process.stderr)).trimEnd());
    });
  } finally {
    if (format === 'json' && !context.stopped.aborted) await printJson();
  }
}
