import type { Config } from '../../config/schema.js';
import { type Budget, GUARDS } from '../../contract/budget.js';
import type { ChildMode, Descriptor, Profile, Reduce } from '../../contract/child.js';
import { invalid, SubagentDepthError, unauthorized } from '../../contract/errors.js';
import { type InputBlock, type Message, textBlocks, textOf } from '../../contract/message.js';
import { mediaIn } from '../../contract/provider.js';
import type { Attachment, ParsedReduce, ParsedTask } from '../../contract/request.js';
import type { SubagentResult } from '../../contract/result.js';
import { isTyped } from '../../contract/tool.js';
import { oneLine, type Redactor } from '../../util/text.js';
import type { Workspace } from '../../workspace/workspace.js';
import { repositoryFor } from '../../workspace/worktrees/location.js';
import type { EarlierTask } from '../after/order.js';
import type { Child, Unstored } from '../child/child.js';
import { type ChildStatus, inheritedLength } from '../child/status.js';
import { type Attached, withAttachments } from './attachments.js';
import { commitOfBase } from './base.js';
import { planBestOf, planCheck, requireCommands } from './check.js';
import { currentTier } from './escalation.js';
import { folderFor } from './folder.js';
import { ProjectInstructions } from './instructions.js';
import { outputSchemaOf } from './output-schema.js';
import { depthLimit } from './policy.js';
import { inheritedFrom, type Narrowing, type Profiles, unsupported } from './profiles.js';
import type { Registry } from './registry.js';

export interface Placement {
  origin: Descriptor['origin'];
  mode: ChildMode;
  parent: ChildStatus | undefined;
  cwd: string;
  costIsCapped: boolean;
  /** The commits of the bases that have been looked up, so that all tasks of one list start alike. */
  bases?: Map<string, string>;
}

export interface ChildSpec {
  descriptor: Omit<Descriptor, 'id' | 'run' | 'root' | 'index'>;
  prompt: InputBlock[];
  history?: Message[];
  /** The labels of the tasks that it comes after and, once those are known, the tasks. */
  after?: string[];
  earlier?: EarlierTask[];
  unstored?: Unstored;
  /** In a run that keeps its answers: `save` notes the child as one of those, and `reused` is what it need not redo. */
  answer?: { save(id: string): void; reused?: Unstored['reused'] & { result: SubagentResult } };
}

type OwnFields = 'cwd' | 'budget' | 'input' | 'seedLength' | 'isolation' | 'base' | 'check' | 'mends';

export interface PartOfTask extends Required<Pick<Descriptor, 'label' | 'role'>>, Partial<Pick<Descriptor, OwnFields>> {
  prompt: InputBlock[];
  typed?: Unstored['typed'];
  narrowing?: Narrowing;
}

export const toBlocks = (prompt: string | InputBlock[]): InputBlock[] =>
  typeof prompt === 'string' ? textBlocks(prompt) : prompt;

/** Turns a task into a child's spec, or refuses it. It changes nothing. */
export class Planner {
  readonly instructions: ProjectInstructions;
  private readonly routes: { label: RegExp | undefined; agent: RegExp | undefined; provider: string }[];

  constructor(
    private readonly config: Config,
    private readonly registry: Registry,
    private readonly workspace: Pick<Workspace, 'rules' | 'processes'>,
    private readonly profiles: Profiles,
    private readonly redact: Redactor,
  ) {
    this.instructions = new ProjectInstructions(workspace.rules, redact);
    this.routes = config.routes.map(({ label, agent, provider }) => ({
      label: toRegExp(label),
      agent: toRegExp(agent),
      provider,
    }));
  }

  plan(task: ParsedTask, placement: Placement): ChildSpec {
    if (this.profiles.outer?.cap === 'unmetered') {
      throw unauthorized(
        'This Offshoot was started inside a subagent whose budget could not count what it spends. ' +
          'Use the subagent tool if you have one, or do the work yourself.',
      );
    }
    const { origin, mode, parent } = placement;
    const { model, effort, persona, sandbox, toolFilter, delegate, maxDepth, input, context, history, signal } = task;
    const agent = task.agent === undefined ? undefined : this.profiles.agent(task.agent);
    let prompt = toBlocks(task.prompt);
    const label = this.labelOf(task);
    const provider = this.providerFor(task, label);
    const outputSchema = task.outputSchema && outputSchemaOf(task.outputSchema);
    const request = {
      provider,
      mode,
      origin,
      model,
      effort,
      agent: agent?.name,
      persona,
      sandbox,
      network: task.network,
      toolFilter,
      delegate,
      maxDepth,
      outputSchema,
      escalate: task.escalate,
      parentPlace: parent?.routeIndex,
      ...mediaIn(prompt),
    };
    let profile = this.profiles.get(request, parent?.descriptor);

    const depth = Math.max(parent?.descriptor.delegationDepth ?? 0, this.profiles.outer?.depth ?? 0) + 1;
    const limit = depthLimit(profile.policy.maxDepth);
    if (depth > limit) throw new SubagentDepthError(depth, limit);

    const budget = budgetOf(this.config.budget, [agent?.budget, task.budget], origin);
    if (budget.cost !== undefined || placement.costIsCapped) requirePrices(profile);
    const cwd =
      task.cwd === undefined
        ? placement.cwd
        : folderFor(task.cwd, { ...placement, sandbox: profile.policy.sandbox }, this.workspace.rules);
    let unattached: Descriptor['unattached'];
    if (task.attach) {
      ({ prompt, unattached } = this.attach(prompt, task.attach, { cwd, profile }));
      // The policy says what may be attached, and only then can the providers say whether they take it.
      profile = this.profiles.get({ ...request, ...mediaIn(prompt) }, parent?.descriptor);
    }
    const check = planCheck(task, cwd);
    if (check && origin === 'model' && parent) requireCommands(parent.descriptor.profile.policy);
    const bestOf = planBestOf(task, mode);
    const mayWrite = profile.policy.sandbox !== 'read-only' && profile.policy.toolFilter.allow?.length !== 0;
    const isolation =
      task.isolation ?? agent?.isolation ?? (task.base || (bestOf && mayWrite) ? 'worktree' : undefined);
    if (task.escalate?.length && mayWrite && !isolation)
      throw invalid(
        'escalate starts afresh, and edits in a shared folder cannot be taken back. Use isolation: worktree, or sandbox: read-only.',
      );
    if (isolation && !this.registry.get(provider).remote) repositoryFor(cwd);
    const elsewhere = task.base && this.registry.providersOf(profile).find(({ remote }) => remote);
    if (elsewhere) throw unsupported(elsewhere, 'a base', 'check that commit out on its workers');
    const base = task.base && commitOfBase(task.base, cwd, this.workspace.processes, placement.bases);
    const typed = task.outputSchema && isTyped(task.outputSchema) ? task.outputSchema : undefined;

    return {
      descriptor: {
        label,
        input,
        mode,
        parentSession: parent?.descriptor.id ?? null,
        origin,
        delegationDepth: depth,
        seedLength: this.seedLength(task, provider, placement),
        cwd,
        isolation,
        base,
        unattached,
        check,
        bestOf,
        context: context ?? parent?.descriptor.context,
        budget,
        profile: this.instructed(profile, task, cwd, parent?.descriptor),
      },
      prompt,
      history,
      after: task.after?.length ? [...new Set(task.after)] : undefined,
      unstored: { providers: this.registry.providersOf(profile), typed, signal },
    };
  }

  /**
   * A child that works on its parent's own task. It has that task's backend, context, instructions, policy and budget,
   * and differs only as `work` says.
   */
  planPartOf({ status, cwd, unstored }: Child, { prompt, typed, narrowing, ...work }: PartOfTask): ChildSpec {
    const { id, origin, delegationDepth, context, budget } = status.descriptor;
    const tier = currentTier(status);
    const profile = narrowing ? this.profiles.narrowed(tier, narrowing) : tier;
    const kept = { parentSession: id, origin, delegationDepth, cwd, context, budget, profile };
    return {
      descriptor: { mode: 'foreground', seedLength: 0, ...kept, ...work },
      prompt,
      unstored: { typed, providers: unstored.providers?.slice(status.routeIndex) },
    };
  }

  /** A reduce spends only through its readers, so its budget is theirs, and it counts for no limit on children. */
  planReduce(
    { provider, ...task }: ParsedReduce,
    placement: Placement,
    reduce: Omit<Reduce, 'budget'> = {},
  ): ChildSpec {
    const forks = provider !== undefined && this.registry.get(provider).inheritsParentContext;
    const own = { label: reduce.onlySaves ? 'save' : 'reduce', instructions: false, delegate: false };
    const spec = this.plan({ ...task, ...own, provider: forks ? undefined : provider }, placement);
    const { profile, budget } = spec.descriptor;
    const narrowed = this.profiles.narrowed(profile, { reviews: true, needsNoTools: true });
    const changes = { origin: 'program', profile: narrowed, budget: {}, reduce: { ...reduce, budget } } as const;
    return { ...spec, descriptor: { ...spec.descriptor, ...changes } };
  }

  attach(prompt: InputBlock[], files: Attachment[], { cwd, profile }: Pick<Descriptor, 'cwd' | 'profile'>): Attached {
    return withAttachments(prompt, files, { cwd, sandbox: profile.policy.sandbox, rules: this.workspace.rules });
  }

  providerFor(task: ParsedTask, label = this.labelOf(task)): string {
    const agent = task.agent === undefined ? undefined : this.profiles.agent(task.agent);
    return task.provider ?? agent?.provider ?? this.route(task, label);
  }

  /** It is redacted before it is shortened, since half of a key would not be recognised. */
  private labelOf({ label, prompt }: ParsedTask): string {
    return label ?? oneLine(this.redact(textOf(toBlocks(prompt), ' ')), 60);
  }

  private instructed(profile: Profile, task: ParsedTask, cwd: string, parent: Descriptor | undefined): Profile {
    const above = inheritedFrom(parent);
    const isWanted = task.instructions ?? (above?.instructions !== false && this.config.instructions);
    const isFork = above && this.registry.get(profile.route[0]?.provider ?? '').inheritsParentContext;
    return this.instructions.addTo(profile, cwd, isWanted, isFork ? above : undefined);
  }

  private route(task: ParsedTask, label: string): string {
    if (task.parent ?? task.history ?? task.inherit) return 'fork';
    const route = this.routes.find(
      (each) => (each.label?.test(label) ?? true) && (each.agent?.test(task.agent ?? '') ?? true),
    );
    return route?.provider ?? this.config.defaultProvider;
  }

  private seedLength({ inherit, history }: ParsedTask, name: string, { parent, origin }: Placement): number {
    const provider = this.registry.get(name);
    if (!provider.inheritsParentContext) {
      if (inherit ?? history) throw unsupported(provider, 'inheriting a conversation', 'use the provider "fork"');
      return 0;
    }
    if (history && parent) throw invalid('A fork takes a parent or a history, not both.');
    if (!parent) return 0;
    if (parent.descriptor.mode === 'client')
      throw invalid('There is no conversation here to fork; choose another provider.');
    const length = inheritedLength(parent, inherit ?? 'turns');
    if (length === 0 && origin === 'model') {
      throw invalid(
        'You have no finished turn for a fork to inherit. Pass inherit: "steps" to share this turn so far, ' +
          'or use the provider "spawn" with a prompt that stands alone.',
      );
    }
    return length;
  }
}

function toRegExp(glob: string | undefined): RegExp | undefined {
  const source = glob
    ?.replace(/[\\^$.+()[\]{}|]/g, '\\$&')
    .replace(/\*+/g, '.*')
    .replaceAll('?', '.');
  return source === undefined ? undefined : new RegExp(`^${source}$`, 's');
}

/** What a program asks for replaces the default. A model can only lower it, whichever agent it picks. */
function budgetOf(defaults: Budget, requests: (Budget | undefined)[], origin: Descriptor['origin']): Budget {
  const budget = { ...defaults };
  for (const request of requests) {
    const ceilings: Budget = origin === 'model' ? { ...GUARDS, ...budget } : {};
    for (const [key, value] of Object.entries(request ?? {}) as [keyof Budget, number | undefined][]) {
      if (value !== undefined) budget[key] = Math.min(value, ceilings[key] ?? value);
    }
  }
  return budget;
}

export function requirePrices({ route }: Profile): void {
  const unpriced = route.find(({ plan }) => !plan.price && !plan.reportsCost);
  if (!unpriced) return;
  throw invalid(
    `A cost cap needs a price, and none is known for the provider "${unpriced.provider}"; ` +
      'pass --price IN,OUT or set price: { input, output }, in dollars per million tokens, or cap tokens instead.',
  );
}
