import { join } from 'node:path';
import { invalid } from '../../contract/errors.js';
import { pathsIn, readIfThere } from '../../util/files/io.js';
import { type Git, toText } from '../../workspace/git/git.js';
import { CHILD_BRANCHES } from '../../workspace/worktrees/branches.js';

const TRAILER = 'Offshoot-Task';
/** A commit may seem older than its task, where a clock was set back. */
const CLOCK_SLACK_MS = 86_400_000;

/** What a task's commit on the target says of itself. It is the only record of a landing, so a kill cannot spoil one. */
export interface Landed {
  commit: string;
  /** Names the edits that it was made from. */
  source: string;
}

export const landingMessage = (title: string, id: string, source: string): string =>
  `${title}\n\n${TRAILER}: ${id} ${source}`;

/** The tasks whose edits have landed on any branch. */
export async function landedAnywhere(git: Git): Promise<string[]> {
  const log = await git.run(['rev-list', '--format=%B', `--grep=^${TRAILER}: `, '--branches', '--']);
  return [...log.matchAll(new RegExp(`^${TRAILER}: (\\S+) `, 'gm'))].map(([, id = '']) => id);
}

/**
 * By task, its latest landing since a time, and a branch that has it. Children's branches are left out, since a mender's
 * starts from a commit that never landed.
 */
export async function landingsSince(git: Git, since: number): Promise<Map<string, Landed & { branch: string }>> {
  const args = ['--no-show-signature', '--format=commit %H %S%n%B', ...landingsNoOlder(since)];
  const log = toText(await git.run(['log', ...args, `--exclude=${CHILD_BRANCHES}`, '--branches', '--']));
  const found = log.matchAll(new RegExp(`^commit ([\\da-f]{40,}) (\\S+)$[^]*?^${TRAILER}: (\\S+) (\\S+)$`, 'gm'));
  return new Map(
    [...found].reverse().map(([, commit = '', branch = '', id = '', source = '']) => [id, { commit, branch, source }]),
  );
}

const landingsNoOlder = (since: number): string[] => [
  `--max-age=${Math.floor(Math.max(0, since - CLOCK_SLACK_MS) / 1000)}`,
  `--grep=^${TRAILER}: `,
];

/** The branch that edits land on. */
export class Target {
  private readonly ref: string;

  constructor(
    private readonly git: Git,
    readonly name: string,
  ) {
    this.ref = `refs/heads/${name}`;
  }

  /** Throws if nothing could land here, and changes nothing. Gives the commit that the first edits would land on. */
  async verify(): Promise<string> {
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
    const start = (await git.lookUp(ref)) || (await git.lookUp('HEAD'));
    if (!start) throw invalid(`There is no commit yet to make the branch ${name} from; commit something first.`);
    return start;
  }

  /** Whether it is new, or was last moved by a landing. */
  async isOurs(): Promise<boolean> {
    if (!(await this.git.lookUp(this.ref))) return true;
    return (await this.git.run(['rev-list', '-1', '--format=%B', this.ref, '--'])).includes(`\n${TRAILER}: `);
  }

  async tip(): Promise<string> {
    return (await this.git.lookUp(this.ref)) || this.git.lookUp('HEAD');
  }

  /** By task, the latest of its commits that is no older than `since`. */
  async landed(since: number): Promise<Map<string, Landed>> {
    const log = await this.git.run(['rev-list', '--format=%B', ...landingsNoOlder(since), await this.tip(), '--']);
    const found = log.matchAll(new RegExp(`^commit ([\\da-f]{40,})$[^]*?^${TRAILER}: (\\S+) (\\S+)$`, 'gm'));
    return new Map([...found].reverse().map(([, commit = '', id = '', source = '']) => [id, { commit, source }]));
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
