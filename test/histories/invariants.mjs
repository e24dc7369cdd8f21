// What must hold after each command. It is judged from outside: by git, the files, /proc and the model's log.
import { CORRECTION } from './model.mjs';
import { isIn, KINDS, ownFile, timesIn, toTask } from './tasks.mjs';

/** `kind` is the same for faults of one kind, and begins with the number of the invariant. */
export class Fault extends Error {
  constructor(kind, detail = '') {
    super(`${kind} ${detail}`.trim());
    this.kind = kind;
  }
}

/** A real model that finds its edit in place leaves it at that. The scripted one adds another, which is new work. */
export function noteRepeats({ model, repeated }, { firstCall }, checkouts) {
  for (const { mark, step, isMender } of model.log.slice(firstCall))
    if (step === 0 && !isMender && checkouts.some((files) => timesIn(files, mark) > 0)) repeated.add(mark);
}

/** 1. A `merged` task's edits are on the target exactly once, and stay there unless the user reverts them. */
export async function mergedIsThereOnce(world, run, into, merges) {
  if (!into) return;
  const { files } = await world.project.clone(into);
  const isErased = ({ mark }) => world.model.erased.includes(`${mark}s`);
  const isLeftOut = (label) => merges.some((each) => each.label === label && each.status !== 'merged');
  for (const { id, label, status, diagnostic } of merges ?? []) {
    const task = run.tasks.find(({ mark }) => mark === label);
    const isHeldBack = task.after && run.tasks.slice(0, task.index).some(({ mark }) => isLeftOut(mark));
    const isRevisedInVain = world.revisions.some((each) => each.id === id) && world.onTarget(into).has(label);
    const hasEdits = run.results.find((each) => each.label === label && each.stopReason === 'completed')?.artifacts
      .length;
    if (status === 'skipped' && hasEdits && !isHeldBack && !isRevisedInVain && !world.hasReverted && !isErased(task))
      throw new Fault('1. A completed task with edits was skipped.', `${label}: ${diagnostic}`);
    if (status !== 'merged') continue;
    if (!isIn(files, task) && !isErased(task)) {
      const why = world.hasReverted ? 'after a revert' : task.kind;
      throw new Fault(`1. A merged task's edit is not on the target (${why}).`, `${label} on ${into}`);
    }
    world.onTarget(into).set(label, task);
    if (task.after) world.count('merged after another');
    for (const revision of world.revisions.filter((each) => each.id === id)) {
      if (!isIn(files, revision)) throw new Fault("1. A merged task's revision is not on the target.", revision.mark);
      world.onTarget(into).set(revision.mark, revision);
      world.count('merged with a revision');
    }
  }
  for (const task of world.onTarget(into).values())
    if (!isIn(files, task) && !isErased(task))
      throw new Fault('1. An edit that was on the target is gone.', `${task.mark} on ${into}`);
  for (const { mark } of [...world.runs.flatMap(({ tasks }) => tasks), ...world.revisions])
    if (timesIn(files, mark) > 1 && !world.repeated.has(mark))
      throw new Fault('1. An edit is on the target twice.', `${mark} on ${into}`);
}

/** 2. The target passes its check in a fresh clone. */
export async function targetPasses({ project, settings }, { merge, usersTip }) {
  if (!merge || settings.check === 'none' || project.tip(merge.into) === usersTip) return;
  if (!(await project.clone(merge.into)).passes)
    throw new Fault(`2. The target fails its check (given to the ${settings.check}).`, merge.into);
}

/**
 * 3. A reused result equals that of a fresh run. That cannot be asked of an edit in place, which a fresh run would make
 * again, nor once edits have been merged, since a merged task is done whatever has changed. A revised answer is meant to
 * differ, and a task that comes after another cannot be run alone.
 */
export async function reusedIsFresh(world, run, reused) {
  const { offshoot, model, settings, project } = world;
  for (const _ of reused) world.count('reused');
  const hasMerged = project.tip('out') || project.tip('second');
  const isComparable = ({ kind, mark, after }) =>
    !KINDS[kind].editsInPlace && !after && !world.revisions.some(({ of }) => of === mark);
  const compared = reused.filter(({ index }) => isComparable(run.tasks[index]) && !hasMerged);
  if (compared.length === 0) return;
  model.isAside = true;
  const fresh = await offshoot.call(
    'fanOut',
    compared.map(({ index }) => toTask(run.tasks[index], settings)),
  );
  model.isAside = false;
  for (const { label, index, stopReason, output } of compared) {
    const other = fresh.find((each) => each.label === label);
    world.count('compared with a fresh run');
    if (other.stopReason !== stopReason || other.output !== output)
      throw new Fault(`3. A reused result differs from a fresh run's (${run.tasks[index].kind}).`, label);
  }
}

/** The tasks of a new run that have nothing left to pay for, each with the reason. */
export function doneAlready(world, run, into) {
  return run.tasks.flatMap(({ kind, mark, index }) => {
    const last = world.completed.get(mark);
    if (into && world.onTarget(into).has(mark)) return { mark, why: 'it is merged' };
    if (KINDS[kind].editsInPlace)
      return last?.file === world.project.read(ownFile(index)) ? { mark, why: 'its own edit is the only change' } : [];
    return last?.changes === world.changes ? { mark, why: 'nothing has changed' } : [];
  });
}

/** 4. No finished model call is paid for twice: not by a rerun, and not by carrying on a command that was stopped. */
export function nothingIsPaidTwice(world, command, results) {
  const { run, merge, done, firstCall, stoppedAt, interruption, changes } = command;
  const calls = world.model.log.slice(firstCall);
  for (const { mark, why } of done)
    if (calls.some((call) => call.mark === mark && !call.isMender))
      throw new Fault(`4. A task was done again although ${why}.`, mark);

  // The last reply of a conversation may have been on its way at the stop. Menders work one after another.
  const before = world.model.log.slice(firstCall, stoppedAt ?? firstCall);
  const unsure = [...new Map(before.map((call) => [call.isMender || call.mark, call])).values()];
  // A kill ends a merge, so the next is a new try. So is a rival's, and one on a target that has moved.
  const mayMendAgain =
    ['kill', 'rival'].includes(interruption) || (interruption && command.during.action.type === 'commit-on-target');
  const finished = calls.filter((call) => !unsure.includes(call) && !(call.isMender && mayMendAgain));
  const again = finished.find(({ asked }, n) => finished.findIndex((call) => call.asked === asked) < n);
  if (again)
    throw new Fault(
      `4. A ${again.isMender ? 'mender' : 'task'}'s call was made twice.`,
      `${again.mark} after ${interruption}`,
    );

  const hasEditedInPlace = calls.some(({ kind }) => KINDS[kind]?.editsInPlace);
  if (merge || interruption || hasEditedInPlace) world.changes++;
  // A revision gives the run's other results too, but those were made before whatever has changed since.
  if ((command.isMerging && !results) || command.isRevision) return;
  for (const { mark, index } of run.tasks) {
    const isCompleted = results?.some(({ label, stopReason }) => label === mark && stopReason === 'completed');
    if (isCompleted && !interruption) world.completed.set(mark, { changes, file: world.project.read(ownFile(index)) });
    else world.completed.delete(mark);
  }
}

/** 5. The user's files, index and branches are as the user left them, apart from the files that tasks were to edit. */
export function usersFilesAreKept(world, { run }) {
  const now = world.project.snapshot();
  const edited = run.tasks.flatMap(({ kind, index }) => (KINDS[kind].editsInPlace ? ownFile(index) : []));
  const paths = Object.keys({ ...now, ...world.usersFiles });
  const changed = paths.filter((path) => now[path] !== world.usersFiles[path] && !edited.includes(path));
  if (changed.length > 0) throw new Fault("5. The user's files were changed.", changed.join(' '));
  world.usersFiles = now;
}

/** 6. No process, worktree or open child is left. */
export async function nothingIsOpen({ offshoot, project }, run) {
  const { status, below } = await offshoot.call('children', run.id, run.tasks.length + run.reduces);
  const open = below.filter(({ state }) => state !== 'ended').map(({ label, state }) => `${label} is ${state}`);
  if (open.length > 0 || status.done + status.failed < run.tasks.length + run.reduces)
    throw new Fault('6. A child is left open.', `${status.state} ${open.join(', ')}`);
  if (project.worktrees().length > 0) throw new Fault('6. A worktree is left.', project.worktrees().join(' '));
}

/** 7. A reduce has read each task's latest result, in order, and a named one is not paid for again for the same ones. */
export async function reduceIsCurrent(world, { run, firstCall, interruption }) {
  if (!run.reduces) return;
  const results = (await world.offshoot.call('results', run.id)).sort((a, b) => a.index - b.index);
  const { stopReason, output, diagnostic } = results.pop();
  const answered = results.filter((each) => each.stopReason === 'completed');
  if (stopReason !== 'completed') {
    if (answered.length === 0 || stopReason === 'aborted') return;
    throw new Fault('7. A reduce failed.', diagnostic);
  }
  const failed = results.filter((each) => !answered.includes(each));
  const expected = [...answered.map((each) => `${each.label} ${each.output}`), ...failed.map(({ label }) => label)];
  if (output !== expected.join()) throw new Fault('7. A reduce has not read the latest results.', output);
  const wasAsked = world.model.log.slice(firstCall).some(({ mark }) => mark === 'reduce');
  world.count(wasAsked ? 'reduced' : 'reduce kept');
  if (!run.isNamed || failed.length > 0 || run.wasTold) return;
  if (wasAsked && !interruption && world.reduced.has(output))
    throw new Fault('7. A reduce was paid for again.', output);
  world.reduced.add(output);
}

/** 8. A call that needs approval ran only once the user had allowed it. */
export function callsWereAllowed({ model }) {
  if (model.unapproved.length > 0) throw new Fault('8. A call ran without approval.', model.unapproved.join(' '));
}

/** 9. The answer of a task that says it was told was made after it heard that. */
export function correctionWasHeard({ told }, results) {
  if (!told || !results) return;
  const corrected = results.filter((each) => each.told && !each.reduced);
  const deaf = corrected.find(({ stopReason, output }) => stopReason === 'completed' && !output.endsWith(CORRECTION));
  if (deaf) throw new Fault('9. A task answered without its correction.', deaf.label);
}

export function noProcessIsLeft(processes) {
  if (processes.length > 0) throw new Fault('6. A process is left.', processes.join(', '));
}

export function hasStopped(tipAtStop, tip, how) {
  if (tipAtStop !== tip) throw new Fault('6. A merge went on after it was stopped.', how);
}

/** The only thing that a history does which Offshoot may refuse is to check out the target. */
export function isRefusedForCause(error) {
  if (!/is checked out in/.test(error)) throw new Fault('A command failed.', error);
}
