import * as z from 'zod';
import { invalid } from '../../contract/errors.js';
import { type MergeResult, userMergeSchema } from '../../contract/merge.js';
import { parse, strictObject } from '../../contract/parse.js';
import { PullRequestError } from '../../contract/pull-request-error.js';
import type { Runtime } from '../../contract/runtime.js';
import { ownMergeResults } from '../../store/merges.js';
import { askOwner } from '../../store/owner.js';
import type { Clock } from '../../util/clock.js';
import { storedResults } from '../read/results.js';
import { listRuns, statusOf } from '../read/status.js';
import type { RunParts } from '../run/runs.js';
import { commandSchema, limitsSchema } from './commands.js';
import type { Dispatcher } from './dispatcher.js';
import { pausedIfUnfinished, withLimits } from './steering.js';

/** Only what reads may leave its run out, and mean the latest. */
const named = z.string('Expected the id of a run.');

const listingSchema = strictObject({ unfinished: z.boolean().optional(), limit: z.int().positive().optional() });

/** Resolves once the store has all that has happened here, even a run from `createRun` that has no child yet. */
export async function storeIfNew({ store, runs, lifecycle }: RunParts, id: string | undefined): Promise<void> {
  lifecycle.draining.throwIfAborted();
  const run = id === undefined ? undefined : runs.find(id);
  if (run && !run.isStored) await runs.open(run);
  await store.commit();
  lifecycle.draining.throwIfAborted();
}

/** By its id or its name, or else the latest. */
export async function runIdOf(parts: RunParts, asked: string | undefined): Promise<string> {
  await storeIfNew(parts, asked);
  const run = asked === undefined ? parts.store.read.latestRun() : parts.store.read.findRun(asked);
  if (run) return run.id;
  throw invalid(
    asked === undefined
      ? 'No run has been stored here yet.'
      : `There is no run with the id "${asked}", nor one of that name.`,
  );
}

/** The methods of a runtime that look at or steer a whole run, whoever owns it. */
export function runControls(
  parts: RunParts & { dispatcher: Dispatcher; clock: Clock },
): Pick<Runtime, 'pause' | 'set' | 'runs' | 'status' | 'results' | 'merge' | 'mergeResults' | 'resumeInOwner'> {
  const { store, lifecycle, dispatcher, clock } = parts;

  const idOf = (asked: string | undefined): Promise<string> => runIdOf(parts, asked);

  return {
    async pause(run) {
      const id = await idOf(parse(named, run));
      await dispatcher.steer({ type: 'pause', id }, (record) => pausedIfUnfinished(store.read, record));
    },

    async resumeInOwner(run, options) {
      const command = parse(commandSchema, { ...options, type: 'resume', id: await idOf(parse(named, run)) });
      return typeof (await askOwner(store.read.ownerOf(command.id), command)) === 'object';
    },

    async mergeResults(run) {
      const id = await idOf(run);
      return ownMergeResults(store.read, id);
    },

    async set(run, asked) {
      const limits = parse(limitsSchema, asked);
      const id = await idOf(parse(named, run));
      await dispatcher.steer({ type: 'set', id, ...limits }, (record) => withLimits(store.read, record, limits));
    },

    async merge(run, asked) {
      const options = parse(userMergeSchema, asked);
      const id = await idOf(run);
      const results = await dispatcher.dispatch<MergeResult[]>(id, { type: 'merge', id, options });
      const sent = options.pr ? store.read.run(id)?.pullRequest : undefined;
      if (sent?.status === 'failed') throw new PullRequestError(sent.diagnostic ?? '', results);
      return results;
    },

    async runs(options = {}) {
      await storeIfNew(parts, undefined);
      return listRuns(store.read, parse(listingSchema, options));
    },

    async status(run) {
      const id = await idOf(run);
      return statusOf(store.read, id, clock.now());
    },

    async *results(run, { wait, failed } = {}) {
      const id = await idOf(run);
      for await (const result of storedResults(store.read, id, { wait, signal: lifecycle.draining }))
        if (!failed || result.stopReason !== 'completed') yield result;
    },
  };
}
