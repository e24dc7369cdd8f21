import { invalid } from '../../contract/errors.js';
import type { StoreReader } from '../../store/reader.js';
import type { RunRecord } from '../../store/records.js';
import type { SharedParts } from '../engine.js';
import { batchesOf, stateOf } from '../read/status.js';

/** Throws if a new run must not begin. Every way to start one asks this, and so does every dry run. */
export async function admit(
  { id, naming, merge }: RunRecord,
  store: StoreReader | undefined,
  { config, workspace }: Pick<SharedParts, 'config' | 'workspace'>,
): Promise<void> {
  if (merge && config.sandbox === 'read-only')
    throw invalid('The sandbox is read-only, so there would be nothing to merge. Add --sandbox workspace-write.');
  if (merge?.options.pr)
    await (await import('../merge/pull-request.js')).verifyRemote(workspace, config.cwd, merge.options.into);
  else if (merge)
    await (await import('../merge/target.js')).verifyTarget(workspace.processes, config.cwd, merge.options.into);

  // Two runs of one name at once would both pay for the tasks that neither has finished.
  const namesake = naming?.name === undefined ? undefined : store?.findRun(naming.name);
  if (!store || !namesake || namesake.id === id) return;
  const other = `The run ${namesake.id}, named ${naming?.name},`;
  if ((await stateOf(store, namesake.id)).state === 'running')
    throw invalid(`${other} is still at work. Wait for it, or pause it first.`);
  if (batchesOf(store, namesake.id).length > 0)
    throw invalid(
      `${other} has a batch with its vendor, which a new run would pay for again. ` +
        `Collect it with "offshoot resume ${namesake.id}", or cancel it with "offshoot kill ${namesake.id}".`,
    );
}
