import { SubagentError } from '../../contract/errors.js';
import type { MergeOptions } from '../../contract/merge.js';
import { PullRequestError } from '../../contract/pull-request-error.js';
import type { SubagentResult } from '../../contract/result.js';
import { shellWord } from '../../util/text.js';
import { EXIT } from './exit.js';
import { mergeLines, mergeText, reviewStep, stepLines } from './output/merge-text.js';
import type { ResultFormat } from './output/results.js';
import { note, print } from './output/streams.js';
import type { Step } from './output/summary.js';
import { jsonLine, painterFor } from './output/text.js';
import { commandFor } from './state-folder.js';
import type { CommandContext } from './supervise.js';

/** For `offshoot merge`. Gives the exit status. */
export async function mergeRun(
  { runtime, config, stopped }: CommandContext,
  run: string,
  options: MergeOptions,
  json: boolean | undefined,
): Promise<number> {
  const { into, check, pr, only = [], except = [] } = options;
  const words = [
    ...['merge', run, '--into', into],
    ...only.flatMap((name) => ['--only', name]),
    ...except.flatMap((name) => ['--except', name]),
    ...(check ? ['--check', check] : []),
    ...(pr ? ['--pr'] : []),
  ];
  const again = commandFor(config.state, words.map(shellWord).join(' '));
  note(`Merging into ${into}…`);
  const results = await runtime.merge(run, options).catch((error) => {
    if (error instanceof PullRequestError) return error.results;
    if (stopped.aborted) note(`What is merged stays. Carry on with: ${again}`);
    // Another process has stopped it, so this is no refusal.
    if (error instanceof SubagentError && error.code === 'NOT_RESUMABLE') process.exitCode = EXIT.incomplete;
    throw error;
  });
  for (const result of results) await print(json ? jsonLine(result) : mergeText(result));
  const pullRequest = pr ? (await runtime.status(run)).pullRequest : undefined;
  const isUnsent = pullRequest?.status === 'failed';
  const step: Step | undefined = isUnsent ? ['Once it is put right:', again] : reviewStep(results, into, pullRequest);
  for (const line of [...mergeLines(results, into, pullRequest, step), ...stepLines(step)]) note(line);
  return !isUnsent && results.every(({ status }) => status === 'merged') ? EXIT.ok : EXIT.incomplete;
}

/**
 * For a run that ends with a merge, once it has a result for each task. Results in JSON have been held back, and each now
 * gets its task's `status` and `merge`.
 */
export async function reportMerge({ runtime }: CommandContext, run: string, format: ResultFormat): Promise<void> {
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
}
