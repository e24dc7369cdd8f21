import type { Git } from '../git/git.js';

export interface Branch {
  tip: string;
  base: string;
}

/** The title of the commit that holds what the user had not committed when a child began. */
export const UNCOMMITTED = 'Uncommitted work';

export const nameOf = (childId: string): string => childId.replace(/[^\w-]/g, '_');
export const branchOf = (childId: string): string => `offshoot-${nameOf(childId)}`;
export const childOfBranch = (branch: string): string => branch.replace(/^offshoot-/, '');
export const trailerOf = (childId: string): string => `Offshoot-Base: ${nameOf(childId)} `;
export const turnTrailerOf = (childId: string, turn: number): string => `Offshoot-Turn: ${nameOf(childId)} ${turn}`;

/** Matches children's branches. A child's id begins with its run's, which is nine characters with no vowel. */
export const CHILD_BRANCHES = `offshoot-${'[!aeiou-]'.repeat(9)}-*`;

/** The commit of each child's branch, by the branch's name. */
export async function branchTips(git: Git): Promise<Map<string, string>> {
  const refs = await git.run([
    'for-each-ref',
    '--format=%(refname:lstrip=2) %(objectname)',
    `refs/heads/${CHILD_BRANCHES}`,
  ]);
  return new Map(refs.split('\n').map((line) => line.split(' ') as [string, string]));
}

/** A branch's commits name its base in a trailer, so no other record has to be kept between turns. */
export async function findBranch(childId: string, git: Git): Promise<Branch | undefined> {
  const tip = await git.lookUp(`refs/heads/${branchOf(childId)}`);
  return tip ? branchAt(childId, git, tip) : undefined;
}

export async function branchAt(childId: string, git: Git, tip: string): Promise<Branch> {
  const trailer = trailerOf(childId);
  const message = await git.run(['rev-list', '-1', '--format=%B', '--basic-regexp', `--grep=^${trailer}`, tip]);
  return { tip, base: message.split(`\n${trailer}`)[1]?.match(/^[\da-f]+/)?.[0] ?? tip };
}
