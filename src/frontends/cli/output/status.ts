import { formatDuration } from '../../../contract/budget.js';
import type { PhaseStatus, RunStatus } from '../../../contract/run-status.js';
import { awaitingTexts } from './questions.js';
import { counted, oneLine, painterFor, spent } from './text.js';

const paint = painterFor(process.stdout);

export function capsText({ concurrency, tokens, cost }: Partial<RunStatus['caps']>): string {
  const caps = [
    concurrency && `${concurrency} at a time`,
    tokens && `${tokens.toLocaleString('en')} tokens`,
    cost && `$${cost}`,
  ];
  return caps.filter(Boolean).join(' · ');
}

const countsText = ({ done, failed, running, queued }: Omit<PhaseStatus, 'title' | 'agents'>): string =>
  `${done} done · ${failed} failed · ${running} running · ${queued} queued`;

export const phaseText = (phase: PhaseStatus): string =>
  `${oneLine(phase.title ?? '(no phase)', 40)}: ${countsText(phase)}`;

export function statusText(status: RunStatus): string {
  const { run, state, tasks, phases = [], usage, caps, holdups, elapsedMs, leftMs } = status;
  const left = leftMs === null ? [] : [`about ${formatDuration(Math.ceil(leftMs / 1000) * 1000)} left`];
  const rows: [name: string, text: string][] = [
    ['tasks', `${tasks}: ${countsText(status)}`],
    ...phases.map((phase): [string, string] => ['phase', phaseText(phase)]),
    ...awaitingTexts(status).map((text): [string, string] => ['waiting', text]),
    ['usage', [counted(usage.steps, 'step'), ...spent(usage)].join(' · ')],
    ['caps', capsText(caps) || 'none'],
    ['time', [formatDuration(elapsedMs), ...left].join(' · ')],
    ...holdups.map((holdup): [string, string] => ['held up', holdup]),
  ];
  const lines = rows.map(([name, text]) => `  ${paint('dim', name.padEnd(8))} ${oneLine(text, 1000)}\n`);
  return `${paint('bold', `run ${oneLine(run)}`)}  ${state}\n${lines.join('')}`;
}
