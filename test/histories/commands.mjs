// What the user asks of Offshoot, and how that may be interrupted. To add a command or an interruption, add a row.
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import * as invariants from './invariants.mjs';
import { CORRECTION } from './model.mjs';
import { CHECK_COMMAND, toTask } from './tasks.mjs';
import { act, target, userAction } from './user.mjs';

/** A rival's merge may have to wait for the one that is being held, which then goes on. */
const RIVAL_MS = 1500;

/** Each is called while a model call, a command or a check is being held. One that `stops` ends the command. */
const INTERRUPTIONS = {
  user: { weight: 6, apply: (world, _, { action }) => act(world, action) },
  pause: { weight: 3, stops: true, apply: ({ offshoot }, { run }) => offshoot.call('pause', run.id) },
  kill: { weight: 2, stops: true, apply: ({ offshoot }, { run }) => offshoot.call('kill', run.id) },
  crash: {
    weight: 1,
    stops: true,
    apply: async ({ offshoot }) => invariants.noProcessIsLeft(await offshoot.end('SIGKILL')),
  },
  tell: {
    weight: 2,
    async apply({ offshoot }, command) {
      if (command.isMerging) return;
      command.run.wasTold = true;
      command.told = await offshoot.call('tell', command.run.id, CORRECTION);
    },
  },
  /** Another process merges the first run into the same branch. It rightly skips the tasks that are still at work. */
  rival: {
    weight: 1,
    async apply(world, command) {
      const [run] = world.runs;
      if (!command.merge) return;
      const isEarly = run === command.run && !command.isMerging;
      const isJudged = ({ diagnostic }) => !isEarly || diagnostic !== 'It has not finished.';
      const merged = world.rival.call('merge', run.id, command.merge);
      command.rival = settled(merged.then(({ merges }) => ({ merges: merges.filter(isJudged) })));
      await Promise.race([command.rival, sleep(RIVAL_MS)]);
    },
  },
};

const weighted = (rows) =>
  fc.oneof(...Object.entries(rows).map(([name, { weight }]) => ({ weight, arbitrary: fc.constant(name) })));

const hasTask = ({ kinds }, ...wanted) => kinds.some((kind) => wanted.includes(kind));

/** Where a command can be held, and whether that can come to pass. */
const MOMENTS = {
  model: (_, { isMerging }) => !isMerging,
  command: (settings, { isMerging }) => !isMerging && hasTask(settings, 'text', 'command', 'guarded'),
  check: (settings, { isMerging }) => !isMerging && (settings.check === 'tasks' || hasTask(settings, 'checked')),
  approval: (settings, { isMerging }) => !isMerging && hasTask(settings, 'new-test', 'clash', 'approved'),
  reader: (_, { run, isMerging }) => !isMerging && run.reduces,
  mender: ({ kinds }, { merge }) => merge && kinds.length > 1,
  'merge-check': ({ check }, { merge }) => merge && check !== 'none',
};

/**
 * It comes at the `nth` time of the first of the `moments` that can come. After a stop, the user takes the `action`, and
 * then carries the command on; a killed run only if it `retries`.
 */
const during = (family) =>
  fc.option(
    fc.record({
      type: weighted(INTERRUPTIONS),
      moments: fc
        .shuffledSubarray([...Object.keys(MOMENTS), 'mender', 'merge-check', 'reader', 'approval'], { minLength: 5 })
        .map((moments) => [...new Set(moments)]),
      nth: fc.constantFrom(0, 0, 0, 1, 1, 2),
      action: userAction(family, true),
      retries: fc.boolean(),
    }),
    { freq: 3, nil: undefined },
  );

const rarely = (arbitrary) => fc.oneof({ weight: 5, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary });

export const COMMANDS = {
  run: {
    worktrees: 6,
    inPlace: 1,
    fields: (family) => ({
      unnamed: rarely(fc.constant(true)),
      limit: rarely(fc.constant(1)),
      reduces: fc.constantFrom(false, false, true),
      ...(family === 'worktrees' && { into: fc.option(target, { freq: 4, nil: undefined }) }),
      during: during(family),
    }),
    async apply(world, { unnamed, limit, reduces, into, during }) {
      const { offshoot, settings, versions } = world;
      const scope = unnamed ? `r${world.runs.length}` : 'n';
      // A task in a chain is a new one if any before it is.
      const markOf = (index) =>
        `${scope}t${index}v${versions.slice(settings.isChain ? 0 : index, index + 1).join('v')}`;
      const afterOf = (index) => (settings.isChain && index > 0 ? markOf(index - 1) : undefined);
      const all = settings.kinds.map((kind, index) => ({ kind, index, mark: markOf(index), after: afterOf(index) }));
      const merge = into && mergeOptions(world, into);
      const options = { name: unnamed ? undefined : world.name, limit, merge, ...(reduces && { reduce: 'REDUCE' }) };
      const submitted = await settled(
        offshoot.call(
          'submit',
          all.map((task) => toTask(task, settings)),
          options,
        ),
      );
      if (submitted.error) return invariants.isRefusedForCause(submitted.error);
      const run = { id: submitted.run, tasks: all.slice(0, limit), results: [], merge, reduces, isNamed: !unnamed };
      world.runs.push(run);
      await invariants.reusedIsFresh(world, run, submitted.reused);
      const finish = (retry) => offshoot.call('finish', run.id, run.tasks.length + reduces, merge, { retry });
      const done = invariants.doneAlready(world, run, into);
      await carryOut(world, { run, merge, during, done, start: () => finish(), carryOn: () => finish(['aborted']) });
    },
  },
  merge: {
    worktrees: 3,
    fields: (family) => ({
      into: target,
      back: fc.constantFrom(1, 1, 1, 2),
      during: during(family),
    }),
    async apply(world, { into, back, during }) {
      const { offshoot, runs } = world;
      const run = runs.at(-back) ?? runs[0];
      if (!run) return;
      const merge = mergeOptions(world, into);
      const start = () => offshoot.call('merge', run.id, merge);
      const carryOn = () => offshoot.call('finish', run.id, run.tasks.length, undefined, {}).then(start);
      await carryOut(world, { run, merge, during, isMerging: true, done: [], start, carryOn });
    },
  },
  revise: {
    worktrees: 3,
    fields: (family) => ({ back: fc.constantFrom(1, 1, 2), nth: fc.nat(2), during: during(family) }),
    async apply(world, { back, nth, during }) {
      const { offshoot, runs, revisions } = world;
      const run = runs.at(-back) ?? runs[0];
      const canBeRevised = ({ reused, stopReason, artifacts }) =>
        !reused && stopReason !== 'aborted' && artifacts.length;
      const results = run?.results.filter(canBeRevised).sort((a, b) => a.index - b.index) ?? [];
      const { id, label } = results[nth % results.length] ?? {};
      if (!id) return;
      const mark = `${label}r${revisions.length}`;
      revisions.push({ id, mark, of: label });
      world.changes++;
      world.count('revised');
      const start = () => offshoot.call('revise', id, `REVISE ${mark}`);
      const carryOn = () =>
        offshoot.call('finish', run.id, run.tasks.length + run.reduces, run.merge, { retry: ['aborted'] });
      await carryOut(world, { run, merge: run.merge, during, isRevision: true, done: [], start, carryOn });
    },
  },
};

const mergeOptions = ({ settings }, into) => ({ into, ...(settings.check === 'merge' && { check: CHECK_COMMAND }) });

const settled = (call) => call.catch(({ message }) => ({ error: message }));

/** Runs a command to its end, with its interruption if the moment for that comes, and then checks the invariants. */
async function carryOut(world, command) {
  const { model, project, offshoot } = world;
  const { run, merge, during } = command;
  const tip = () => merge && project.tip(merge.into);
  const interruption = during && INTERRUPTIONS[during.type];
  const awaited = during?.moments.find((moment) => MOMENTS[moment](world.settings, command));
  Object.assign(command, { firstCall: model.log.length, changes: world.changes, usersTip: tip() });
  const checkout = project.snapshot();
  let [times, interrupted, tipAtStop] = [0];
  const interrupt = async () => {
    await interruption.apply(world, command, during);
    world.count(`${during.type} at a ${awaited}`);
    tipAtStop = tip();
    if (during.type === 'user') command.usersTip = tip();
  };
  offshoot.removeAllListeners('results').once('results', () => (command.isMerging = true));
  model.reach = async (reached) => {
    const moment = reached === 'check' && command.isMerging ? 'merge-check' : reached;
    if (moment !== awaited || times++ !== during.nth) return;
    interrupted = interrupt();
    await interrupted.catch(() => {});
  };
  let outcome = await settled(command.start());
  model.reach = async () => {};
  await interrupted;
  if (interrupted) command.interruption = during.type;

  if (interrupted && interruption.stops) {
    invariants.hasStopped(tipAtStop, tip(), during.type);
    // By the time of this answer, the model has had each request that was on its way at the stop.
    await offshoot.call('children', run.id, 0);
    command.stoppedAt = model.log.length;
    await act(world, during.action);
    command.usersTip = tip();
    const carriesOn = during.type !== 'kill' || during.retries;
    outcome = carriesOn ? await settled(command.carryOn()) : {};
    if (!carriesOn && command.isRevision) run.results = await offshoot.call('results', run.id);
  }
  const rival = await command.rival;
  for (const { error } of [outcome, rival ?? {}]) if (error) invariants.isRefusedForCause(error);
  run.results = outcome.results ?? run.results;
  for (const { status, mender } of outcome.merges ?? []) world.count(mender ? `${status} after a mender` : status);
  invariants.noteRepeats(world, command, [checkout, project.snapshot()]);
  await invariants.mergedIsThereOnce(world, run, merge?.into, outcome.merges);
  await invariants.mergedIsThereOnce(world, world.runs[0], merge?.into, rival?.merges);
  await invariants.targetPasses(world, command);
  invariants.nothingIsPaidTwice(world, command, outcome.results);
  invariants.usersFilesAreKept(world, command);
  await invariants.nothingIsOpen(world, run);
  await invariants.reduceIsCurrent(world, command);
  invariants.callsWereAllowed(world);
  invariants.correctionWasHeard(command, outcome.results);
}
