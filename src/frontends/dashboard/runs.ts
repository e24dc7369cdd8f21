// What the dashboard says of a run as a whole.
import type { Overrides } from '../../config/overrides.js';
import type { ChildSummary, Descriptor } from '../../contract/child.js';
import { totalOf } from '../../contract/fix.js';
import { WORKFLOW } from '../../contract/workflow.js';
import { fixStatusOf, type StoredRun, type StoreView } from '../../runtime/read/view.js';
import { MAX_COUNTED, MAX_QUESTIONS, type RunDetails, type RunView } from './api.js';

export async function viewOf(store: StoreView, run: StoredRun): Promise<RunView> {
  const { id, createdAt, budget, concurrency, naming, fix, launch } = run;
  const count = store.countUpTo(id, MAX_COUNTED + 1);
  const { state, work } = await store.stateOf(id);
  const flags = (launch as { overrides?: Overrides } | null)?.overrides;
  return {
    id,
    name: naming?.name ?? null,
    createdAt,
    label: naming?.name ?? fix?.command ?? store.firstTask(id)?.label ?? '',
    state,
    children: count > MAX_COUNTED ? null : count,
    budget,
    concurrency: concurrency ?? work?.concurrency ?? flags?.concurrency ?? null,
    holdups: work?.holdups ?? [],
  };
}

export async function detailsOf(store: StoreView, asked: StoredRun): Promise<RunDetails> {
  const view = await viewOf(store, asked);
  // Read again, since the run may have ended while its owner was asked.
  const run = store.stored.run(asked.id) ?? asked;
  const { id, reduce, merge, pullRequest, fix } = run;
  const first = store.firstTask(id);
  const isUnderWay = view.state === 'running' && run.isMerging === true;
  return {
    ...view,
    views: viewsFor(run, first),
    answer: reduce ?? (first && isWorkflow(first) ? first.id : null),
    questions: store.questions(id, MAX_QUESTIONS),
    batches: store.batchesOf(id),
    merge: merge ? { into: merge.options.into, isUnderWay, failure: merge.failure ?? null } : null,
    pullRequest: pullRequest ?? null,
    fix: fix ? { ...fixStatusOf(fix, view.state === 'ended'), byPass: fix.passes.map(totalOf) } : null,
  };
}

/** Of a task of `fix`. */
export function passOf({ index }: ChildSummary, run: StoredRun | undefined): string | undefined {
  const pass = index === null ? undefined : run?.fix?.passes.findLastIndex(({ firstTask }) => firstTask <= index);
  return pass === undefined ? undefined : `Pass ${pass + 1}`;
}

const isWorkflow = ({ profile }: Descriptor): boolean => profile.route[0]?.provider === WORKFLOW;

/** The first is shown at first. A data job makes its tasks from rows, and wants their answers and no edits. */
function viewsFor({ fix }: StoredRun, first: Descriptor | undefined): RunDetails['views'] {
  if (fix || !first || first.mode === 'client' || isWorkflow(first)) return ['timeline'];
  const isDataJob = first.input !== undefined && first.profile.policy.sandbox === 'read-only';
  return isDataJob ? ['table', 'timeline'] : ['timeline', 'table'];
}
