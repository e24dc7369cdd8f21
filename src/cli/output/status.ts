import { formatDuration } from '../../contract/budget.js';
import type { RunStatus } from '../../contract/run-status.js';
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

export function statusText(status: RunStatus): string {
  const { run, state, tasks, done, failed, running, queued, usage, caps, holdups, elapsedMs, leftMs } = status;
  const left = leftMs === null ? [] : [`about ${formatDuration(Math.ceil(leftMs / 1000) * 1000)} left`];
  const rows: [name: string, text: string][] = [
    ['tasks', `${tasks}: ${done} done · ${failed} failed · ${running} running · ${queued} queued`],
    ['usage', [counted(usage.steps, 'step'), ...spent(usage)].join(' · ')],
    ['caps', capsText(caps) || 'none'],
    ['time', [formatDuration(elapsedMs), ...left].join(' · ')],
    ...holdups.map((holdup): [string, string] => ['held up', holdup]),
  ];
  const lines = rows.map(([name, text]) => `  ${paint('dim', name.padEnd(8))} ${oneLine(text, 1000)}\n`);
  return `${paint('bold', `run ${oneLine(run)}`)}  ${state}\n${lines.join('')}`;
}
