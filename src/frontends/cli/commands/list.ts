import type { Command } from 'commander';
import type { ChildSummary } from '../../../contract/child.js';
import type { RunStatusState } from '../../../contract/run-status.js';
import { type StoredRun, type StoreView, trueState } from '../../../runtime/read/view.js';
import type { CommonFlags } from '../flags.js';
import { note, printAll } from '../output/streams.js';
import { compact, counted, dollars, jsonLine, lookOf, oneLine, painterFor, spent } from '../output/text.js';
import { StateFolder } from '../state-folder.js';

type Flags = CommonFlags & { json?: boolean; runs?: boolean; all?: boolean };

const LABEL_WIDTH = 28;
const GLANCE = 100;
/** Totals read every child, so without `--all` a larger run has none. */
const MAX_TOTALLED = 10_000;
const paint = painterFor(process.stdout);

export function define(command: Command): void {
  command
    .description(`Shows the first ${GLANCE} children of the latest run as a tree. It works while runs are going.`)
    .argument('[run]', 'this run instead')
    .option('--all', 'every child, of every run unless one is named')
    .option('--runs', 'one line for each run, without its children')
    .option('--json', 'one JSON object a line, parents first; implies --all')
    .action(list);
}

async function list(id: string | undefined, flags: Flags): Promise<void> {
  const state = await StateFolder.open(flags);
  const isWhole = flags.all || flags.json || flags.runs;
  const runs = id
    ? [state.run(id)]
    : (state.opened?.stored.runs(isWhole ? undefined : GLANCE) ?? []).filter(({ status }) => status !== 'loading');
  if (runs.length === 0) note(state.missing('no run').message);
  for (const run of isWhole ? runs.toReversed() : runs.slice(0, 1))
    await printAll(lines(state, run, await state.stateOf(run.id), flags, isWhole ? Infinity : GLANCE));
  if (!isWhole && runs.length > 1) note(`For earlier runs: ${state.command('list --runs')}`);
}

function* lines(
  state: StateFolder,
  run: StoredRun,
  runState: RunStatusState,
  { json, runs }: Flags,
  limit: number,
): Generator<string> {
  const { store } = state;
  if (limit === GLANCE && state.view.countUpTo(run.id, MAX_TOTALLED + 1) > MAX_TOTALLED)
    yield `${heading(run, runState)}\n`;
  else if (runs || !json) yield runLine(state.view, run, runState, json);
  if (runs) return;
  let shown = 0;
  for (const task of store.tasks(run.id)) {
    for (const [branch, stored] of tree(store, task)) {
      if (shown++ === limit) {
        note(`These are the first ${limit} children. For the rest: ${state.command(`list ${oneLine(run.id)} --all`)}`);
        return;
      }
      const child = { ...stored, state: trueState(stored.state, runState === 'running') };
      yield json ? jsonLine(child) : childLine(branch, child);
    }
  }
}

function* tree(
  store: StoreView['stored'],
  child: ChildSummary,
  branch = '',
  stem = '',
): Generator<[string, ChildSummary]> {
  yield [branch, child];
  const children = store.childrenOf(child.id);
  for (const next of children) {
    const [fork, rest] = next === children.at(-1) ? ['└ ', '  '] : ['├ ', '│ '];
    yield* tree(store, next, stem + fork, stem + rest);
  }
}

function heading(run: StoredRun, runState: RunStatusState, totals: string[] = []): string {
  // Swedish dates are ISO 8601, in local time.
  const facts = [
    ...(run.naming?.name ? [oneLine(run.naming.name)] : []),
    new Date(run.createdAt).toLocaleString('sv'),
    ...totals,
  ].join(' · ');
  return `${paint('bold', `run ${oneLine(run.id)}`)}  ${runState}  ${paint('dim', facts)}`;
}

function runLine(view: StoreView, run: StoredRun, runState: RunStatusState, json = false): string {
  const { id, createdAt } = run;
  const { tasks } = view.stored.counts(id);
  const { tokens, cost } = view.spentIn(id);
  if (json) return jsonLine({ run: id, name: run.naming?.name, createdAt, state: runState, tasks, tokens, cost });
  // An MCP client's run has children, and no task.
  const totals = [
    ...(tasks > 0 ? [counted(tasks, 'task')] : []),
    `${compact(tokens)} tokens`,
    ...(cost > 0 ? [dollars(cost)] : []),
  ];
  return `${heading(run, runState, totals)}\n`;
}

function childLine(
  branch: string,
  { id, label, provider, state, stopReason, usage, where, waitsFor }: ChildSummary,
): string {
  const { mark, style } = stopReason ? lookOf(stopReason) : { mark: '•', style: 'cyan' as const };
  const status =
    stopReason && state === 'idle' ? `${stopReason}, idle` : (stopReason ?? (waitsFor ? `awaits ${waitsFor}` : state));
  const width = Math.max(8, LABEL_WIDTH - branch.length);
  const facts = oneLine(
    [where ? `${provider} on ${where}` : provider, counted(usage.steps, 'step'), ...spent(usage)].join(' · '),
  );
  const name = `${paint('dim', branch)}${paint(style, mark)} ${oneLine(label, width).padEnd(width)}`;
  return `  ${name}  ${paint(style, oneLine(status).padEnd(15))} ${oneLine(id).padEnd(22)}  ${paint('dim', facts)}\n`;
}
