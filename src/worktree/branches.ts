import type { Git } from '../git/git.js';

/** The title of the commit that holds what the user had not committed when a child began. */
export const UNCOMMITTED = 'Uncommitted work';

export const nameOf = (childId: string): string => childId.replace(/[^\w-]/g, '_');
export const branchOf = (childId: string): string => `offshoot-${nameOf(childId)}`;
export const childOfBranch = (branch: string): string => branch.replace(/^offshoot-/, '');
export const trailerOf = (childId: string): string => `Offshoot-Base: ${nameOf(childId)} `;
export const turnTrailerOf = (childId: string, turn: number): string => `Offshoot-Turn: ${nameOf(childId)} ${turn}`;

/** A branch's commits name its base in a trailer, so no other record has to be kept between turns. */
export async function findBranch(childId: string, git: Git): Promise<{ tip: string; base: string } | undefined> {
  const tip = await git.lookUp(`refs/heads/${branchOf(childId)}`);
  if (!tip) return undefined;
  const trailer = trailerOf(childId);
  const message = await git.run(['rev-list', '-1', '--format=%B', '--fixed-strings', `--grep=${trailer}`, tip]);
  return { tip, base: message.split(trailer)[1]?.match(/^[\da-f]+/)?.[0] ?? tip };
}
