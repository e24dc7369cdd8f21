import * as z from 'zod';
import { type Git, toBytes } from './git.js';
import { type Remote, reachOut } from './remote.js';

const ownerSchema = z.object({ login: z.string().default('') });
const listSchema = z.array(
  z.object({
    url: z.string(),
    state: z.string().default('OPEN'),
    body: z.string().default(''),
    headRefOid: z.string().default(''),
    isCrossRepository: z.boolean().default(false),
    headRepositoryOwner: ownerSchema.nullish(),
  }),
);

export type ListedPullRequest = z.output<typeof listSchema>[number];

/** The pull requests of one branch, through the user's `gh`. That chooses the repository, as it would for them. */
export class GitHub {
  private constructor(
    private readonly gh: (args: string[], input?: string) => Promise<string>,
    private readonly branch: string,
    /** Present if the branch is pushed to a fork. */
    readonly forkOwner: string | undefined,
  ) {}

  static async open(git: Git, { owner }: Remote, branch: string, signal: AbortSignal | undefined): Promise<GitHub> {
    const gh = (args: string[], input = ''): Promise<string> =>
      reachOut('gh', signal, (invocation) => git.tryRunOther('gh', args, { ...invocation, input: toBytes(input) }));
    const repository = owner && JSON.parse(await gh(['repo', 'view', '--json', 'owner']));
    const isFork = repository && !isSame(ownerSchema.parse(repository.owner).login, owner);
    return new GitHub(gh, branch, isFork ? owner : undefined);
  }

  /** Newest first. It throws if the user is not logged in, or cannot see the repository. */
  async list(): Promise<ListedPullRequest[]> {
    const fields = Object.keys(listSchema.element.shape).join();
    const listed = await this.gh(['pr', 'list', '--head', this.branch, '--state', 'all', '--json', fields]);
    // Anyone's fork may have a branch of the same name.
    return listSchema
      .parse(JSON.parse(listed || '[]'))
      .filter((each) =>
        this.forkOwner ? isSame(each.headRepositoryOwner?.login, this.forkOwner) : !each.isCrossRepository,
      );
  }

  /** Gives its address. With no `base`, it is for the default branch. */
  async create(base: string | undefined, title: string, body: string): Promise<string> {
    const head = this.forkOwner ? `${this.forkOwner}:${this.branch}` : this.branch;
    const flags = ['--draft', '--head', head, ...(base ? ['--base', base] : []), '--title', title, '--body-file', '-'];
    return (await this.gh(['pr', 'create', ...flags], body)).trim().split('\n').at(-1) ?? '';
  }

  /** Not with `gh pr edit`, which also reads the pull request's projects, and so needs more of a token. */
  async setBody({ url }: ListedPullRequest, body: string): Promise<void> {
    const { host, pathname } = new URL(url);
    const path = `repos${pathname.replace(/\/pull\/(\d+)$/, '/pulls/$1')}`;
    await this.gh(['api', '--hostname', host, '--method', 'PATCH', path, '--input', '-'], JSON.stringify({ body }));
  }
}

const isSame = (a: string | undefined, b: string | undefined): boolean => a?.toLowerCase() === b?.toLowerCase();
