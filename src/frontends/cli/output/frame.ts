import { formatDuration } from '../../../contract/budget.js';
import type { PhaseStatus } from '../../../contract/run-status.js';
import type { Usage } from '../../../contract/usage.js';
import { phaseText } from './status.js';
import { compact, oneLine, type Paint, spent } from './text.js';

export interface Activity {
  label: string;
  startedAt: number;
  steps: number;
  tokens: number;
  doing: string;
  waiting: boolean;
  children: Set<Activity>;
}

export interface Snapshot {
  now: number;
  tasks: number;
  done: number;
  failed: number;
  active: number;
  waiting: number;
  usage: Usage;
  elapsedMs: number;
  leftMs: number | undefined;
  holdups: string[];
  phases?: PhaseStatus[];
  roots: Iterable<Activity>;
}

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const MAX_TREE_ROWS = 16;
const MAX_PHASE_ROWS = 6;
const DOING_WIDTH = 15;

/** The live view's lines. It looks only at the children that fit, so thousands cost no more than a dozen. */
export function frame(snapshot: Snapshot, size: { columns: number; rows: number }, paint: Paint): string[] {
  const { now, active, holdups } = snapshot;
  const warnings = holdups.slice(0, 2).map((holdup) => paint('yellow', `! ${oneLine(holdup, size.columns - 3)}`));
  const phases = (snapshot.phases ?? [])
    .slice(-MAX_PHASE_ROWS)
    .map((phase) => paint(phase.running > 0 ? 'cyan' : 'dim', phaseText(phase)));
  const room = Math.min(MAX_TREE_ROWS, size.rows - warnings.length - phases.length - 7);
  const labelWidth = Math.max(12, Math.min(40, size.columns - 44));
  const spinner = SPINNER[Math.floor(now / 100) % SPINNER.length] as string;

  const rows: string[] = [];
  for (const [branch, child] of branches(snapshot.roots)) {
    if (rows.length >= room) break;
    const width = Math.max(4, labelWidth - branch.length);
    const mark = child.waiting ? paint('dim', '◦') : paint('cyan', spinner);
    const doing = oneLine(child.waiting ? 'waiting' : child.doing, DOING_WIDTH).padEnd(DOING_WIDTH);
    const facts = figures(String(child.steps), compact(child.tokens), clock(now - child.startedAt));
    const name = `${paint('dim', branch)}${mark} ${oneLine(child.label, width).padEnd(width)}`;
    rows.push(`${name}  ${paint(child.waiting ? 'dim' : 'cyan', doing)} ${paint('dim', facts)}`);
  }
  const heading = paint('dim', ' '.repeat(labelWidth + DOING_WIDTH + 5) + figures('step', 'tokens', 'time'));
  const more = active > rows.length ? [paint('dim', `  and ${grouped(active - rows.length)} more`)] : [];
  const tree = rows.length > 0 ? [heading, ...rows, ...more, ''] : [];
  return [...tree, ...phases, ...warnings, ...progress(snapshot, size.columns, paint)];
}

const figures = (step: string, tokens: string, time: string): string =>
  `${step.padStart(4)} ${tokens.padStart(7)} ${time.padStart(6)}`;

const grouped = (count: number): string => count.toLocaleString('en');

function* branches(siblings: Iterable<Activity>, stem?: string): Generator<[string, Activity]> {
  let left = siblings instanceof Set ? siblings.size : 0;
  for (const child of siblings) {
    const isLast = --left === 0;
    yield [stem === undefined ? '' : stem + (isLast ? '└ ' : '├ '), child];
    yield* branches(child.children, stem === undefined ? '' : stem + (isLast ? '  ' : '│ '));
  }
}

function progress(snapshot: Snapshot, columns: number, paint: Paint): string[] {
  const { tasks, done, failed, active, waiting, usage, elapsedMs, leftMs } = snapshot;
  const width = Math.max(10, Math.min(46, columns - 32));
  const filled = Math.min(width, Math.floor((width * done) / Math.max(1, tasks)));
  // Rounded up, a few failures among thousands would turn a short bar all red.
  const bad = Math.round((filled * failed) / Math.max(1, done));
  const bar =
    paint('green', '━'.repeat(filled - bad)) + paint('red', '━'.repeat(bad)) + paint('dim', '─'.repeat(width - filled));
  const facts = [
    `${grouped(active - waiting)} running`,
    ...(waiting > 0 ? [`${grouped(waiting)} waiting`] : []),
    ...spent(usage),
    clock(elapsedMs),
  ];
  if (leftMs !== undefined) facts.push(`about ${formatDuration(Math.ceil(leftMs / 1000) * 1000)} left`);
  const failures = failed > 0 ? paint('red', `  ${grouped(failed)} not completed`) : '';
  return [`${bar} ${paint('bold', `${grouped(done)}/${grouped(tasks)}`)}${failures}`, paint('dim', facts.join(' · '))];
}

function clock(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`;
}
