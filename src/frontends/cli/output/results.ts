import { formatDuration } from '../../../contract/budget.js';
import { describeArtifact, isChange, type SubagentResult } from '../../../contract/result.js';
import { answerIn, type Marked } from '../../../output/columns.js';
import { asText } from '../../../util/answers.js';
import {
  counted,
  indent,
  lookOf,
  oneLine,
  type Paint,
  painterFor,
  spent,
  terminalSafe,
  unansweredText,
} from './text.js';

export const RESULT_FORMATS = ['text', 'json', 'csv'] as const;
export type ResultFormat = (typeof RESULT_FORMATS)[number];

const checked = ({ check }: SubagentResult): string[] =>
  check?.passed ? [`passed its check in round ${check.rounds}`] : [];

function workOf({ agents, usage, treeUsage, reduced }: SubagentResult): string {
  if (!agents) return counted((reduced ? treeUsage : usage).steps, 'step');
  const reused = agents.reused > 0 ? [`${agents.reused} reused`] : [];
  return [counted(agents.total, 'agent'), ...reused, ...unansweredText(agents.unanswered)].join(', ');
}

/** Only the answer, for a pipe or a file. */
export function answerText({ output, structured, value }: SubagentResult): string {
  const data = structured ?? (typeof value === 'object' ? value : null);
  const text = terminalSafe(data === null ? output : JSON.stringify(data, null, 2)).trimEnd();
  return text && `${text}\n`;
}

function describe(result: Marked, paint: Paint, showsAnswer: boolean): string {
  const { label, id, stopReason, output, structured, diagnostic, artifacts, value, treeUsage, durationMs } = result;
  const { expected, right, before } = result;
  const { mark, style } = lookOf(right === false && stopReason === 'completed' ? 'check-failed' : stopReason);
  const used = result.reused ? ['reused'] : [workOf(result), ...spent(treeUsage), formatDuration(durationMs)];
  const facts = [...used, ...checked(result), id].join(' · ');
  const changes = artifacts.filter(isChange).map(describeArtifact);
  const pages = artifacts.flatMap((artifact) => (artifact.type === 'page' ? artifact.url : []));
  const answer = [
    terminalSafe(value && typeof value === 'object' ? JSON.stringify(value, null, 2) : output).trimEnd(),
    structured === null ? '' : terminalSafe(JSON.stringify(structured, null, 2)),
  ];
  const body = [
    ...(showsAnswer ? answer : []),
    expected !== undefined && !right ? paint('yellow', `expected: ${oneLine(expected, 2000)}`) : '',
    before ? paint('yellow', `before: ${oneLine(asText(answerIn(before) ?? `(${before.stopReason})`), 2000)}`) : '',
    diagnostic ? paint(style, oneLine(diagnostic, 2000)) : '',
    pages.length > 0 ? paint('dim', `read: ${oneLine(pages.join(' '), 2000)}`) : '',
    changes.length > 0 ? paint('dim', `changed: ${oneLine(changes.join(' '), 2000)}`) : '',
  ];
  const title = `${paint(style, mark)} ${paint('bold', oneLine(label))}  ${paint(style, oneLine(stopReason))}  ${paint('dim', oneLine(facts))}`;
  return `${[title, ...body.filter(Boolean).map(indent)].join('\n')}\n\n`;
}

/** A result for people to read. */
export const resultText = (result: Marked, paint = painterFor(process.stdout)): string => describe(result, paint, true);

/** The same without its answer, for standard error. */
export const factsText = (result: Marked): string => describe(result, painterFor(process.stderr), false);
