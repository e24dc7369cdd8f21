import { relative } from 'node:path';
import type { Descriptor } from '../../contract/child.js';
import { type Answer, answersWithEdits } from '../../store/answers.js';
import type { StoreReader } from '../../store/reader.js';
import { digestOf } from '../../util/files/digest.js';
import { Git } from '../../workspace/git/git.js';
import { repositoryFor } from '../../workspace/worktrees/location.js';
import { isAncestor } from '../merge/change.js';
import { Target } from '../merge/target.js';
import type { ChildSpec } from '../plan/planner.js';
import { authorOf, Merges, sourceOfPatch } from '../read/merged.js';
import type { SourceParts } from './sources.js';

/** Names a named run's tasks by their own prompts and settings. Unlike a key, this leaves out all that is in the repository. */
export class Identities {
  private readonly occurrences = new Map<string, number>();

  constructor(
    private readonly name: string,
    private readonly cwd: string,
  ) {}

  /** Nothing for a task that leaves no branch. Identical tasks are counted, as for keys. */
  next({ descriptor, prompt, history, earlier = [] }: ChildSpec): string | undefined {
    const { isolation, cwd, context, check, bestOf, profile } = descriptor;
    if (!isolation) return undefined;
    const { route, persona, policy, outputSchema } = profile;
    const backends = route.map(({ provider, plan: { model, effort } }) => [provider, model, effort]);
    const settings = [relative(this.cwd, cwd), context, check?.shown, bestOf, backends, persona, policy, outputSchema];
    const content = digestOf([prompt, history, settings, ...earlier.map(({ identity, label }) => identity ?? label)]);
    const occurrence = this.occurrences.get(content) ?? 0;
    this.occurrences.set(content, occurrence + 1);
    return `${this.name}:${content}.${occurrence}`;
  }
}

/** A patch has no branch to name its author, so it goes by its content. */
function editsOf({ result: { id, artifacts } }: Answer): string {
  const patch = artifacts.find((each) => each.type === 'patch');
  return patch ? sourceOfPatch(patch.diff) : authorOf(id, artifacts);
}

/** What earlier runs of a name have merged into the branch that this one will be merged into. */
export class NamedTarget {
  private constructor(
    private readonly top: string,
    private readonly merges: Merges,
    private readonly answers: Map<string, Answer>,
    private readonly base: string | undefined,
  ) {}

  static async open(
    { config, workspace }: SourceParts,
    store: StoreReader,
    name: string,
    into: string,
  ): Promise<NamedTarget> {
    const git = Git.forObjects(workspace.processes, repositoryFor(config.cwd));
    const tip = await new Target(git, into).tip();
    const merges = await Merges.in(git, [tip]);
    const answers = new Map(answersWithEdits(store, name).map((answer) => [editsOf(answer), answer]));
    const latest = merges.all.find(({ identity, author }) => identity?.startsWith(`${name}:`) || answers.has(author));
    const isOnlyThere = latest && !(await isAncestor(git, latest.commit, 'HEAD'));
    return new NamedTarget(git.repository.top, merges, answers, isOnlyThere ? tip : undefined);
  }

  /** The answer whose edits are merged for this task. `earlier` is what the task gave last time, if its key is the same. */
  mergedAnswer(identity: string | undefined, earlier: Answer | undefined): Answer | undefined {
    const merge = this.merges.ofNamed(identity);
    if (merge) return this.answers.get(merge.source) ?? this.answers.get(merge.author);
    return earlier && this.merges.of(editsOf(earlier)) && earlier;
  }

  /** Where a task that is to be done starts, if the user's checkout lacks what this name has merged. */
  baseFor({ cwd }: Pick<Descriptor, 'cwd'>): string | undefined {
    return this.base && repositoryFor(cwd).top === this.top ? this.base : undefined;
  }
}
