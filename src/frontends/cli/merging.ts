import { SubagentError } from '../../contract/errors.js';
import { MERGE_STATUSES, type MergeOptions, type MergeResult } from '../../contract/merge.js';
import type { SubagentResult } from '../../contract/result.js';
import { shellWord } from '../../util/text.js';
import { EXIT } from './exit.js';
import type { ResultFormat } from './output/results.js';
import { note, print } from './output/streams.js';
import { counted, indent, jsonLine, oneLine, type Paint, painterFor } from './output/text.js';
import { commandFor } from './state-folder.js';
import type { CommandContext } from './supervise.js';

/** For `offshoot merge`. Gives the exit status. */
export async function mergeRun(
  { runtime, config, stopped }: CommandContext,
  run: string,
  options: MergeOptions,
  json: boolean | undefined,
): Promise<number> {
  const { into, check, only = [], except = [] } = options;
  const words = [
    ...['merge', run, '--into', into],
    ...only.flatMap((name) => ['--only', name]),
    ...except.flatMap((name) => ['--except', name]),
    ...(check ? ['--check', check] : []),
  ];
  const again = commandFor(config.state, words.map(shellWord).join(' '));
  note(`Merging into ${into}…`);
  const results = await runtime.merge(run, options).catch((error) => {
    if (stopped.aborted) note(`What is merged stays. Carry on with: ${again}`);
    // Another process has stopped it, so this is no refusal.
    if (error instanceof SubagentError && error.code === 'NOT_RESUMABLE') process.exitCode = EXIT.incomplete;
    throw error;
  });
  for (const result of results) await print(json ? jsonLine(result) : mergeText(result));
  return sumUp(results, into);
}

/** Gives the exit status. */
function sumUp(results: MergeResult[], into: string): number {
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

/**
 * For a run that ends with a merge, once it has a result for each task. Results in JSON have been held back, and each now
 * gets its task's `status` and `merge`. Gives the exit status.
 */
export async function reportMerge(
  { runtime }: CommandContext,
  run: string,
  into: string,
  format: ResultFormat,
): Promise<number> {
  const merges = await runtime.mergeResults(run);
  if (format === 'text') for (const result of merges) await print(mergeText(result));
  if (format === 'csv') for (const result of merges) note(mergeText(result, painterFor(process.stderr)).trimEnd());
  if (format === 'json') {
    const byId = new Map(merges.map((each) => [each.id, each]));
    const results: SubagentResult[] = [];
    for await (const result of runtime.results(run)) results.push(result);
    for (const result of results.sort((a, b) => (a.index ?? 0) - (b.index ?? 0))) {
      const { id, label, status, ...merge } = byId.get(result.id) ?? {};
      await print(jsonLine({ ...result, ...(status && { status, merge }) }));
    }
  }
  if (merges.length > 0) return sumUp(merges, into);
  if ((await runtime.status(run)).state === 'killed') note(`The run was killed, so it is not all merged into ${into}.`);
  return EXIT.incomplete;
}
