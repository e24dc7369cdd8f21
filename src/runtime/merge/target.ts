import { join } from 'node:path';
import { invalid } from '../../contract/errors.js';
import type { Processes } from '../../process/processes.js';
import { pathsIn, readIfThere } from '../../util/files/io.js';
import { Git, toText } from '../../workspace/git/git.js';
import { repositoryFor } from '../../workspace/worktrees/location.js';
import { isMergeMessage } from '../read/merged.js';

/** Throws if nothing could be merged into this branch, so that a run is refused before any task is paid for. */
export const verifyTarget = (processes: Processes, cwd: string, branch: string): Promise<void> =>
  new Target(Git.forObjects(processes, repositoryFor(cwd)), branch).verify();

/** The branch that edits are merged into. */
export class Target {
  private readonly ref: string;

  constructor(
    private readonly git: Git,
    readonly name: string,
    /** Where it starts if it is new. */
    private readonly start = 'HEAD',
  ) {
    this.ref = `refs/heads/${name}`;
  }

  /** Throws if nothing could be merged here, and changes nothing. */
  async verify(): Promise<void> {
    const { git, name, ref } = this;
    const [major = 0, minor = 0] = (await git.run(['version'])).match(/\d+/g)?.map(Number) ?? [];
    if (major * 100 + minor < 238) throw invalid(`Merging needs git 2.38 or later, and this is ${major}.${minor}.`);
    if (/^(-|HEAD$|refs\/)/.test(name) || !(await git.run(['check-ref-format', '--print', ref], { isQuery: true })))
      throw invalid(`"${name}" cannot be the name of a branch.`);
    const refs = toText(await git.run(['for-each-ref', '--format=%(refname) %(symref)', 'refs/heads'])).split('\n');
    for (const [other = '', leadsTo] of refs.map((line) => line.split(' '))) {
      if (other === ref && leadsTo) throw invalid(`The branch ${name} is only another name for ${leadsTo}.`);
      if (other.startsWith(`${ref}/`) || ref.startsWith(`${other}/`))
        throw invalid(`Git cannot have a branch ${name} beside ${other.replace('refs/heads/', '')}.`);
    }
    await this.requireUnused();
    const tip = await this.tip();
    if (!tip) throw invalid(`There is no commit yet to make the branch ${name} from; commit something first.`);
    if ((await git.authorshipOfUser()).signs)
      await git.commitAsUser(`${tip}^{tree}`, tip, 'A trial').catch((error) => Promise.reject(invalid(error.message)));
  }

  /** Whether it is new, or was last moved by a merge. */
  async isOurs(): Promise<boolean> {
    const tip = await this.existingTip();
    return !tip || isMergeMessage(await this.git.run(['rev-list', '-1', '--format=%B', tip, '--']));
  }

  /** The commit that the next edits go onto. */
  async tip(): Promise<string> {
    return (await this.existingTip()) || this.git.lookUp(this.start);
  }

  /** Makes the branch where it would start, if it is not there yet. */
  async create(): Promise<void> {
    if (await this.git.lookUp(this.ref)) return;
    const tip = await this.tip();
    await this.move(tip, tip);
  }

  /** Says whether it moved. It does not if someone else has moved it from `from` meanwhile. */
  async move(from: string, to: string): Promise<boolean> {
    await this.requireUnused();
    const old = (await this.git.lookUp(this.ref)) && from;
    try {
      await this.git.updateRef(['-m', 'offshoot merge', this.ref, to, old]);
      return true;
    } catch (error) {
      if ((await this.git.lookUp(this.ref)) === old) throw error;
      return false;
    }
  }

  /** In a fresh clone it may exist only on a remote. As for `git switch`, that is `origin` or the only one that has it. */
  private async existingTip(): Promise<string> {
    const { git, name } = this;
    const found = (await git.lookUp(this.ref)) || (await git.lookUp(`refs/remotes/origin/${name}`));
    if (found) return found;
    const remote = await git.run(['for-each-ref', '--format=%(objectname)', `refs/remotes/*/${name}`]);
    const [tip = '', other] = new Set(remote.split('\n'));
    if (other) throw invalid(`Several remotes have a branch ${name}. Make yours from the right one first.`);
    return tip;
  }

  private async requireUnused(): Promise<void> {
    const folder = await checkoutOf(this.git, this.name);
    if (!folder) return;
    throw invalid(
      `The branch ${this.name} is checked out in ${folder}, and moving it would put the files there out of step. ` +
        'Merge into another branch, or switch away from this one.',
    );
  }
}

/** The working tree that has a branch checked out, or is rebasing or bisecting it. */
export async function checkoutOf(git: Git, branch: string): Promise<string | undefined> {
  const { commonDir } = git.repository;
  const says = (gitDir: string, file: string): string => readIfThere(join(gitDir, file)).trim();
  const folderOf = (gitDir: string): string => (says(gitDir, 'gitdir') || gitDir).replace(/[\\/]\.git$/, '');
  const isAtWorkOn = (gitDir: string): boolean =>
    ['rebase-merge/head-name', 'rebase-apply/head-name', 'BISECT_START'].some(
      (file) => says(gitDir, file).replace('refs/heads/', '') === branch,
    );
  const busy = [commonDir, ...pathsIn(join(commonDir, 'worktrees'))].find(isAtWorkOn);
  if (busy) return folderOf(busy);
  return toText(await git.run(['for-each-ref', '--format=%(worktreepath)', `refs/heads/${branch}`])) || undefined;
}
