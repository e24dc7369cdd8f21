// `claude -c` continues the newest session in a project's own folder, while `--resume` finds one in any. So a child's
// session is moved to a folder that belongs to no project.
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathsIn } from '../../src/util/files/io.js';

export interface Session {
  /** Claude Code's own, such as `~/.claude`. */
  folder: string;
  id: string;
}

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

/** Also for the reaper, which calls it by this name. */
export function cleanUp({ folder, id }: Session): void {
  const ours = join(folder, 'projects', 'offshoot');
  const name = `${id}.jsonl`;
  const project = pathsIn(join(folder, 'projects')).find((each) => each !== ours && existsSync(join(each, name)));
  if (!project) return;
  mkdirSync(ours, { recursive: true, mode: 0o700 });
  renameSync(join(project, name), join(ours, name));
}

export function removeSession({ folder, id }: Session): void {
  if (!UUID.test(id)) return;
  const paths = [
    ...pathsIn(join(folder, 'projects')).flatMap((project) => [join(project, `${id}.jsonl`), join(project, id)]),
    ...['session-env', 'file-history'].map((name) => join(folder, name, id)),
  ];
  for (const path of paths.filter((each) => existsSync(each))) rmSync(path, { recursive: true, force: true });
}
