import { join, relative } from 'node:path';
import { CHECK_DEFAULTS, type CheckPlan } from '../../contract/check.js';
import { textBlocks } from '../../contract/message.js';
import { onAbort } from '../../util/abort.js';
import { messageOf } from '../../util/errors.js';
import { head, shellWord } from '../../util/text.js';
import { allOf, fillCheck } from '../../workspace/checks/fill.js';
import { type Git, toText } from '../../workspace/git/git.js';
import type { Workspace } from '../../workspace/workspace.js';
import { makePatch } from '../../workspace/worktrees/patches.js';
import type { Child } from '../child/child.js';
import { awaitResult } from '../child/results.js';
import type { Planner } from '../plan/planner.js';
import type { Registry } from '../plan/registry.js';
import type { ChildKey, Children } from '../tree/children.js';
import { type Lifecycle, stopped } from '../tree/lifecycle.js';
import type { Trees } from '../tree/trees.js';
import { changeOf, MARKER, mergeOnto, withMarkers } from './change.js';
import type { MergeEntry, PlacedCheck } from './mergeable.js';
import { type Losses, type Mended, type Problem, whatWasLost } from './queue.js';

/** Of the conflicts, and of the task's edits to files that have no markers. */
const MAX_SHOWN_DIFF = 20_000;
const MAX_SHOWN_MESSAGES = 12_000;

export interface MenderParts {
  workspace: Workspace;
  trees: Trees;
  children: Children;
  planner: Planner;
  lifecycle: Lifecycle;
  registry: Registry;
}

interface Mending {
  git: Git;
  into: string;
  entry: MergeEntry;
  problem: Problem;
  losses: Losses | undefined;
  checks: PlacedCheck[];
  /** The same when a merge that was cut off is carried on, so that it finds its mender and pays for nothing twice. */
  key: ChildKey;
  signal: AbortSignal;
}

/** Has a child of the task mend it, on the task's backend and under its caps. */
export function mend(parts: MenderParts, mending: Mending): Promise<Mended> {
  const { trees, children, lifecycle, workspace } = parts;
  const { git, entry, key, signal } = mending;
  return trees.with(entry.id, async (task): Promise<Mended> => {
    if (task.descriptor.remote) return { failure: 'It was started on a worker, so no child here can mend it.' };
    if (task.run.record.status === 'killed') return { failure: 'Its run is killed, so no child can mend it.' };
    const mender = children.find(task, key) ?? (await create(parts, mending, task).catch(messageOf));
    if (typeof mender === 'string') {
      signal.throwIfAborted();
      return { failure: `No child could be started to mend it. ${mender}` };
    }

    lifecycle.activateSubtree(mender);
    const isSuspended = (): boolean => lifecycle.draining.aborted || task.run.paused.aborted;
    const forget = onAbort(signal, () => isSuspended() || lifecycle.kill(mender, 'Its merge was stopped.'));
    const { id, stopReason, diagnostic, artifacts } = await awaitResult(mender, () => 1, lifecycle.draining);
    forget();
    signal.throwIfAborted();
    if (stopReason !== 'completed')
      return { mender: id, failure: `A child was asked to mend it, and ended as ${stopReason}. ${diagnostic}` };

    const { base: merged = '', mends } = mender.descriptor;
    const problem = { ...mending.problem, ...mends, merged };
    const change = await changeOf(git, id, artifacts, workspace.worktrees.pathOf(id, '.index'));
    // With no change, it passed its check on the files as they were, so that check may fail only now and then.
    return { mender: id, commit: change?.tip ?? merged, problem };
  });
}

/** Once a merge is over, a task's menders have no more to do, and their branches are of no use. */
export function dismissMenders(
  { trees, lifecycle, workspace }: MenderParts,
  git: Git,
  id: string,
  into: string,
): Promise<void> {
  return trees.with(id, async ({ children }) => {
    const menders = children.filter(
      ({ descriptor: { role, mends } }) => role === 'mender' && (mends?.into ?? into) === into,
    );
    for (const mender of menders) lifecycle.kill(mender, 'Its merge has no more need of it.');
    await stopped(menders);
    for (const mender of menders)
      if (mender.result?.artifacts.some(({ type }) => type === 'branch'))
        await workspace.worktrees.dropBranch(mender.id, git.repository.top);
  });
}

async function create(
  { children, planner, registry, workspace }: MenderParts,
  mending: Mending,
  task: Child,
): Promise<Child> {
  const { git, into, entry, problem, key } = mending;
  const { onto, merged, conflicts } = problem;
  const prompt = textBlocks(await promptOf(mending));
  // A worker lacks our commits, so it starts from its own checkout and a patch.
  const diff =
    registry.providerOf(task)?.remote &&
    (await makePatch(git, await git.lookUp('HEAD'), merged, workspace.worktrees.pathOf(task.id, '.attributes')));
  const plan = () =>
    planner.planPartOf(task, {
      ...{ role: 'mender', label: `mend ${entry.label}`, mends: { into, onto, conflicts }, prompt, narrowing: {} },
      ...{ cwd: entry.cwd, isolation: 'worktree', base: merged, check: checkOf(task, mending) },
    });
  const mender = await children.make(task, { key, plan });
  if (diff) mender.record({ type: 'artifact', artifact: { type: 'patch', diff } });
  return mender;
}

const fromFolder = ({ git, entry }: Mending, files: string[]): string[] =>
  files.map((file) => relative(entry.cwd, join(git.repository.top, file)));

function checkOf({ descriptor: { check } }: Child, mending: Mending): CheckPlan | undefined {
  const files = fromFolder(mending, mending.problem.conflicts);
  const noMarkers = {
    ...fillCheck(`! grep -sHnE '${MARKER}' -- ${files.map(shellWord).join(' ')} | grep .`, undefined),
    shown: '(look for conflict markers)',
  };
  const all = [
    ...(files.length > 0 ? [{ check: noMarkers, answer: '' }] : []),
    ...mending.checks.filter((each) => each.cwd === mending.entry.cwd),
  ];
  if (all.length === 0) return undefined;
  return { ...allOf(all), rounds: check?.rounds ?? CHECK_DEFAULTS.rounds, protect: check?.protect ?? [] };
}

async function promptOf(mending: Mending): Promise<string> {
  const { entry, problem, losses } = mending;
  const trouble =
    problem.conflicts.length > 0
      ? `These files conflict: ${fromFolder(mending, problem.conflicts).join(', ')}. Resolve each conflict so that both sides' changes survive, and leave no markers. ` +
        "Between the markers, the others' version comes first and the task's second."
      : `The merged files fail their check. Fix that, and keep both the task's changes and the others'. The check printed:\n${problem.output}`;
  return [
    `The edits for the task below were merged with other people's, and your folder holds the result. ${trouble}`,
    await conflictsWithBase(mending),
    await unmarkedConflicts(mending),
    await othersWork(mending),
    losses && `An earlier try was refused, since it left out ${whatWasLost(losses)}. Both sides' changes must survive.`,
    `The task, which is otherwise done:\n${entry.account.turns.map(({ asked }) => asked).join('\n\n') || entry.label}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** Each conflict once more, with the text that both sides began from between them. */
async function conflictsWithBase(mending: Mending): Promise<string | undefined> {
  const { git, entry, problem } = mending;
  const files = await withMarkers(git, problem.merged, problem.conflicts);
  if (files.length === 0) return undefined;
  const { tree } = await mergeOnto(git, problem.onto, entry.change, 'diff3');
  const shown: string[] = [];
  for (const file of files) {
    const text = toText(await git.run(['cat-file', 'blob', `${tree}:${file}`]).catch(() => ''));
    shown.push(`In ${fromFolder(mending, [file])}:`, ...(text.match(/^<{7,} .*?^>{7,}/gms) ?? []));
  }
  return `Here are the conflicts, with the base version that both began from after |||||||:\n${head(shown.join('\n'), MAX_SHOWN_DIFF)}`;
}

/** The latest commits on the other side, or those that touched the files in conflict. A merged task's commit has its task. */
async function othersWork({ git, entry, problem: { onto, conflicts } }: Mending): Promise<string | undefined> {
  const args = ['--literal-pathspecs', 'log', '-5', '-z', '--no-show-signature', '--format=%B'];
  const messages = (await git.list([...args, `${entry.change.base}..${onto}`, '--', ...conflicts])).map((message) =>
    toText(message)
      .replace(/^Offshoot-\w+: .*\n/gm, '')
      .trim(),
  );
  const shown = messages.map((message) => head(message, MAX_SHOWN_MESSAGES / messages.length));
  return shown.length > 0 ? `What the others were doing:\n${shown.join('\n\n')}` : undefined;
}

/** Git can put no markers in a binary file, a lock file that is never merged, a link, or a file that one side deleted. */
async function unmarkedConflicts(mending: Mending): Promise<string | undefined> {
  const { git, entry, problem } = mending;
  const marked = await withMarkers(git, problem.merged, problem.conflicts);
  const files = problem.conflicts.filter((file) => !marked.includes(file));
  if (files.length === 0) return undefined;
  const args = ['--literal-pathspecs', 'diff-tree', '-r', '-p', '--no-ext-diff', '--no-textconv'];
  const diff = toText(await git.run([...args, entry.change.base, entry.change.tip, '--', ...files]));
  return (
    `These have no markers, and hold only one side: ${fromFolder(mending, files).join(', ')}. ` +
    `Bring in the other side's change, by generating the file again if a tool makes it. The task changed them so:\n${head(diff, MAX_SHOWN_DIFF)}`
  );
}
