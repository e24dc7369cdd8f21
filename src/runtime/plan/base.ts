import { invalid } from '../../contract/errors.js';
import type { Processes } from '../../process/processes.js';
import { oneLine } from '../../util/text.js';
import { Git } from '../../workspace/git/git.js';
import { repositoryFor } from '../../workspace/worktrees/location.js';

export const baseKey = (cwd: string, name: string): string => `${cwd}\0${name}`;

/** The commit that a task's `base` names now. As for `git switch`, a branch may exist only on `origin`. */
export function commitOfBase(name: string, cwd: string, processes: Processes, known?: Map<string, string>): string {
  const git = Git.forObjects(processes, repositoryFor(cwd));
  const lookUp = (): string => (name.includes('\0') ? '' : git.commitNamed(name) || git.commitNamed(`origin/${name}`));
  const commit = known?.get(baseKey(cwd, name)) ?? lookUp();
  if (!commit) throw invalid(`base: ${git.repository.top} has no branch, tag or commit "${oneLine(name, 100)}".`);
  known?.set(baseKey(cwd, name), commit);
  return commit;
}
