import { MERGE_STATUSES, type MergeResult, type PullRequest } from '../../../contract/merge.js';
import type { Step } from './summary.js';
import { counted, indent, oneLine, type Paint, painterFor, shellWord } from './text.js';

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

/** For a summary. A pull request's address is left to the next step, if that has it. */
export function mergeLines(
  results: MergeResult[],
  into: string,
  pullRequest: PullRequest | undefined,
  step?: Step,
): string[] {
  const counts = MERGE_STATUSES.map(
    (status) => [status, results.filter((each) => each.status === status).length] as const,
  );
  const mended = results.filter(({ status, mender }) => status === 'merged' && mender).length;
  const parts = counts.flatMap(([status, count]) => (count > 0 ? `${count} ${status}` : []));
  const sum = `${counted(results.length, 'task')} for ${into}: ${parts.join(', ')}${mended > 0 ? ` (${mended} mended by a child)` : ''}`;
  const { url, diagnostic } = pullRequest ?? {};
  return [
    results.length > 0 && sum,
    url && url !== step?.[1] && `Pull request: ${oneLine(url, 500)}`,
    diagnostic && oneLine(diagnostic, 2000),
  ].filter((line) => typeof line === 'string');
}

/** Nothing if no task is merged. */
export function reviewStep(
  results: MergeResult[],
  into: string,
  pullRequest: PullRequest | undefined,
): Step | undefined {
  if (pullRequest?.url) return ['Review the pull request:', pullRequest.url];
  const hasMerged = results.some(({ status }) => status === 'merged');
  return hasMerged ? ['Review it:', `git log -p HEAD..${shellWord(into)}`] : undefined;
}

export const stepLines = (step: Step | undefined): string[] =>
  step ? [`${step[0]} ${painterFor(process.stderr)('cyan', oneLine(step[1], 1000))}`] : [];
