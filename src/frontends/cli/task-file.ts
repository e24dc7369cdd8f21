import { createHash } from 'node:crypto';
import { createReadStream, realpathSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import * as z from 'zod';
import { readText, shortPath } from '../../config/text.js';
import type { StoredRun } from '../../runtime/read/view.js';
import { attempt } from '../../util/errors.js';
import { note } from './output/streams.js';
import type { StateFolder } from './state-folder.js';

const stampSchema = z.object({ path: z.string(), digest: z.string() });

/** Kept with a run, so that `resume` can tell whether the file is still the same. A pipe can be read only once, and has none. */
export async function stampOf(file: string | undefined): Promise<z.output<typeof stampSchema> | undefined> {
  if (!file || file === '-' || !attempt(() => statSync(file).isFile())) return undefined;
  const hash = createHash('sha256');
  try {
    for await (const chunk of createReadStream(file)) hash.update(chunk);
  } catch {
    return undefined;
  }
  return { path: resolve(file), digest: hash.digest('base64url') };
}

export async function noteIfTaskFileChanged({ launch, naming }: StoredRun): Promise<void> {
  const then = z.object({ taskFile: stampSchema }).safeParse(launch).data?.taskFile;
  const now = await stampOf(then?.path);
  if (!now || now.digest === then?.digest) return;
  const advice = naming?.name ? `run it again with --name ${naming.name}` : 'start a new run';
  note(
    `${shortPath(now.path)} has changed since this run began, and the run keeps the tasks that it had. For the file as it is now, ${advice}.`,
  );
}

export function noteIfScriptChanged(state: StateFolder, run: string): void {
  const script = state.view.scriptOf(run);
  if (!script || (attempt(() => readText(script.file)) ?? script.text) === script.text) return;
  note(
    `${shortPath(script.file)} has changed since this run began, and the run keeps the script that it had. ` +
      `Once that has ended as error, this runs the new one, and keeps the agents that were paid for: ${state.command(`resume ${run} --retry error`)}`,
  );
}

/** The files that this command reads its tasks from and writes to. They change from run to run, but no task reads them. */
export const ownFiles = (file: string | undefined, output?: string): string[] =>
  [file ?? '', '/dev/stdin', '/dev/stdout', '/dev/stderr']
    .flatMap((path) => attempt(() => (statSync(path).isFile() ? realpathSync(path) : undefined)) ?? [])
    .concat(output ?? []);
