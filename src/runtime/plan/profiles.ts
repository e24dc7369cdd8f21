import { loadAgents } from '../../config/agents.js';
import type { Config } from '../../config/schema.js';
import type { AgentDefinition } from '../../contract/agent.js';
import type { ChildMode, Descriptor, Profile, ProviderPlan } from '../../contract/child.js';
import { invalid, SubagentError } from '../../contract/errors.js';
import type { JsonSchema } from '../../contract/message.js';
import { unknownName } from '../../contract/parse.js';
import { isFiltered, type Policy, permits } from '../../contract/policy.js';
import type { Capabilities, Draft, SubagentProvider } from '../../contract/provider.js';
import { ASK_USER } from '../../contract/question.js';
import type { ParsedTask } from '../../contract/request.js';
import type { ToolDefinition } from '../../contract/tool.js';
import type { OuterChild } from '../../process/outer.js';
import type { Redactor } from '../../util/text.js';
import { workspaceNotice } from '../../workspace/notices.js';
import { WEB_FETCH } from '../../workspace/tools/definitions.js';
import {
  agentsAbout,
  askUserTool,
  DELEGATION_TOOL_NAMES,
  delegationTools,
  reportTool,
  structuredOutputTool,
} from '../served-tools/definitions.js';
import { escalationTo, modelAt } from './escalation.js';
import { missingToolsNotice } from './missing-tools.js';
import { shownSchemaOf } from './output-schema.js';
import { narrowPolicy } from './policy.js';
import type { Registry } from './registry.js';

const MAX_CACHED = 256;

export interface ProfileRequest
  extends Pick<
    ParsedTask,
    | 'model'
    | 'effort'
    | 'agent'
    | 'persona'
    | 'sandbox'
    | 'network'
    | 'toolFilter'
    | 'delegate'
    | 'maxDepth'
    | 'escalate'
  > {
  provider: string;
  mode: ChildMode;
  origin: Descriptor['origin'];
  outputSchema: JsonSchema | undefined;
  hasImages?: boolean;
  hasDocuments?: boolean;
  /** Where its parent is in its own route, after any fallback or escalation. */
  parentPlace?: number;
  /** On a cluster worker: the submitter's policy, which this one must keep to as well. */
  within?: Policy;
}

export interface Narrowing {
  /** In place of the task's own. It is left out if a provider cannot take one. */
  outputSchema?: JsonSchema;
  /** It reviews the task's work, so it writes nothing and does not play the task's persona. */
  reviews?: boolean;
  /** All that it needs is in its prompt, so it gets no tools where a provider can withhold them. */
  needsNoTools?: boolean;
}

/** A client only passes on the config's policy, so its children are planned as top-level tasks. */
export const inheritedFrom = (parent: Descriptor | undefined): Profile | undefined =>
  parent?.mode === 'client' ? undefined : parent?.profile;

/** Settles what a child runs with, and refuses what its providers cannot honour. Equal requests share one profile. */
export class Profiles {
  private cache = new WeakMap<object, Map<string, Profile>>();
  private version = -1;
  private loaded: ReturnType<typeof loadAgents> | undefined;

  constructor(
    private readonly config: Config,
    private readonly registry: Registry,
    readonly toolNames: readonly string[],
    readonly outer: OuterChild | undefined,
    private readonly redact: Redactor,
    private readonly notify: (text: string | undefined) => void,
  ) {}

  get(request: ProfileRequest, parent: Descriptor | undefined): Profile {
    if (this.version !== this.registry.version) this.cache = new WeakMap();
    this.version = this.registry.version;
    const siblings = this.cache.get(parent?.profile ?? this) ?? new Map<string, Profile>();
    this.cache.set(parent?.profile ?? this, siblings);
    const key = JSON.stringify(request);
    const profile = siblings.get(key) ?? this.create(request, parent);
    if (siblings.size >= MAX_CACHED) siblings.clear();
    siblings.set(key, profile);
    return profile;
  }

  /** The same backend and instructions, for a child that starts no others and gives another kind of answer. */
  narrowed(profile: Profile, { outputSchema: wanted, reviews, needsNoTools }: Narrowing): Profile {
    const providers = this.registry.providersOf(profile);
    const allCan = (what: keyof Capabilities): boolean => providers.every(({ capabilities }) => capabilities[what]);
    const outputSchema = allCan('outputSchema') ? wanted : undefined;
    const sandbox = reviews && allCan('sandbox') ? 'read-only' : profile.policy.sandbox;
    const toolFilter = needsNoTools && allCan('toolFilter') ? { allow: [] } : profile.policy.toolFilter;
    const changes = {
      ...(reviews && { agent: undefined, persona: undefined }),
      policy: { ...profile.policy, sandbox, toolFilter, delegate: false },
      outputSchema,
      tools: outputSchema ? [structuredOutputTool(shownSchemaOf(outputSchema))] : [],
    };
    return this.replanned({ ...profile, ...changes }, (own) => own);
  }

  /** Has each provider of a route plan again. One that names no model takes that of the plan which `parentOf` gives. */
  replanned(profile: Profile, parentOf: (own: ProviderPlan) => ProviderPlan | undefined): Profile {
    const route = profile.route.map((place, index) => {
      const draft = { ...draftOf(profile), model: modelAt(profile, index), parent: parentOf(place.plan) };
      return { ...place, plan: this.registry.get(place.provider).plan?.(draft) ?? {} };
    });
    return { ...profile, route };
  }

  hasAgent(name: string): boolean {
    return this.agents.agents.some((each) => each.name === name);
  }

  agent(name: string): AgentDefinition {
    const { agents, skipped } = this.agents;
    const agent = agents.find((each) => each.name === name);
    if (agent) return agent;
    const broken = skipped.find(({ file }) => file.endsWith(`${name}.md`));
    if (broken) throw invalid(`The agent in ${broken.file} was skipped: ${broken.reason}`);
    throw invalid(
      unknownName(
        'agent',
        name,
        agents.map((each) => each.name),
      ) + agentsAbout(name, agents),
    );
  }

  /** A client has no history of ours, so it is not offered providers that would inherit it. */
  delegationTools(policy: Policy, mode: ChildMode): ToolDefinition[] {
    const providers = this.registry.all.filter(
      (provider) => (provider.isReady?.() ?? true) && (mode !== 'client' || !provider.inheritsParentContext),
    );
    const tools = delegationTools({
      providers,
      defaultProvider: this.config.defaultProvider,
      agents: this.agents.agents,
      canBeWoken: mode !== 'client',
      mayWrite: policy.sandbox !== 'read-only',
      hasNetwork: policy.network !== undefined,
    });
    // A script must be no way around a filter that withholds subagents, and a user's own tool keeps its name.
    const hasScripts = permits(policy.toolFilter, 'subagent') && !this.toolNames.includes('workflow');
    return tools.filter(({ name }) => permits(policy.toolFilter, name) && (name !== 'workflow' || hasScripts));
  }

  private get agents(): ReturnType<typeof loadAgents> {
    this.loaded ??= loadAgents(this.config);
    return this.loaded;
  }

  private create(request: ProfileRequest, parent: Descriptor | undefined): Profile {
    const { config, registry } = this;
    const first = registry.get(request.provider);
    const { escalate } = request;
    const places = [
      undefined,
      ...(escalate ?? []).map((name) => escalationTo(name, first.name, config, registry)),
    ].flatMap((tier): Omit<Profile['route'][number], 'plan'>[] => [
      tier ? { provider: tier.provider, escalation: { model: tier.model } } : { provider: first.name },
      ...(config.providers[tier?.provider ?? first.name]?.fallback ?? []).map((provider) => ({ provider })),
    ]);
    const providers = places.map(({ provider }) => registry.get(provider));
    const agent = request.agent === undefined ? undefined : this.agent(request.agent);
    const inherited = inheritedFrom(parent);
    const parentPlace = inherited?.route[request.parentPlace ?? 0];
    const forked = first.inheritsParentContext ? inherited : undefined;
    this.checkToolNames(request, providers);

    const above = [request.within, parent?.profile.policy, this.outer?.policy].filter((policy) => policy !== undefined);
    const policy = narrowPolicy(config, above, agent, request);
    if (inherited) policy.delegate = inherited.policy.delegate && (request.delegate ?? agent?.delegate ?? true);
    const canDelegate = providers.every(({ capabilities }) => capabilities.delegate);
    policy.delegate &&= canDelegate;

    const persona = this.redact([agent?.persona, request.persona].filter(Boolean).join('\n\n')) || forked?.persona;
    const model = request.model ?? agent?.model;
    // Vendors cache a prompt for one effort, so a child that carries on with its parent's model keeps that too.
    const followsParent = (model ?? 'inherit') === 'inherit' && (forked || parentPlace?.provider === first.name);
    const effort = request.effort ?? agent?.effort ?? (followsParent ? inherited?.effort : undefined) ?? config.effort;
    const outputSchema = this.redact(request.outputSchema);
    const answerTool = outputSchema && structuredOutputTool(shownSchemaOf(outputSchema));
    const hasParent = inherited !== undefined || this.outer !== undefined;
    const asks = config.ask && permits({ deny: policy.toolFilter.deny }, ASK_USER);
    const route = places.map((place, index) => {
      const provider = registry.get(place.provider);
      const isAsked = Boolean(hasParent || request.sandbox || agent?.sandbox || provider.resident);
      requireCapabilities(provider, {
        outputSchema: outputSchema !== undefined,
        persona: persona !== undefined,
        toolFilter: isFiltered(policy.toolFilter),
        depthLimit: policy.maxDepth !== 'provider-managed' && (hasParent || request.maxDepth !== undefined),
        sandbox: policy.sandbox !== 'full-access' && isAsked,
        network: policy.network !== undefined,
        delegate: request.delegate === true,
        ask: asks,
        approve: policy.approve !== undefined,
      });
      // A model's name means something to one backend only, so each fallback keeps its own. An effort suits them all.
      const draft: Draft = {
        model: index === 0 ? model : place.escalation?.model,
        effort,
        persona,
        outputSchema,
        policy,
        hasImages: request.hasImages,
        hasDocuments: request.hasDocuments,
        parent: parentPlace?.plan,
      };
      if (request.mode === 'continuable') prepareContinuable(provider, draft);
      if (provider.inheritsParentContext !== first.inheritsParentContext)
        throw unsupported(provider, `standing in for ${first.name}`);
      const plan = provider.plan?.(draft) ?? {};
      if (config.tier === 'batch' && !plan.isBatched && !plan.runsScript)
        throw unsupported(provider, 'batches', 'leave out --tier batch, or choose spawn or fork');
      return { ...place, plan };
    });

    const reports =
      canDelegate &&
      request.origin === 'model' &&
      request.mode !== 'foreground' &&
      permits(policy.toolFilter, 'report');
    const tools = [
      ...(policy.delegate ? this.delegationTools(policy, request.mode) : []),
      ...(reports ? [reportTool()] : []),
      ...(asks ? [askUserTool()] : []),
    ]
      // A fork keeps its parent's wording, even if the registry has changed, so that the vendor's cache still matches.
      .map((tool) => forked?.tools.find(({ name }) => name === tool.name) ?? tool)
      .concat(answerTool ?? []);
    const profile = { route, escalate, model, effort, agent: agent?.name, persona, policy, outputSchema, tools };
    if (!first.remote) this.notify(workspaceNotice(policy));
    this.notify(agent && missingToolsNotice(agent, profile, first));
    return profile;
  }

  private checkToolNames({ toolFilter }: ProfileRequest, providers: SubagentProvider[]): void {
    const known = [
      ...this.toolNames,
      WEB_FETCH,
      ASK_USER,
      ...DELEGATION_TOOL_NAMES,
      ...providers.flatMap(({ toolNames = [] }) => toolNames),
    ];
    const unknown = [...(toolFilter?.allow ?? []), ...(toolFilter?.deny ?? [])].find((name) => !known.includes(name));
    if (unknown !== undefined) throw invalid(`toolFilter: ${unknownName('tool', unknown, known)}`);
  }
}

const REMEDIES: Partial<Record<keyof Capabilities, string>> = {
  sandbox: `${process.platform === 'win32' ? 'run Offshoot in WSL2, ' : ''}set sandbox: provider-managed on it to trust its own limits, or choose another provider`,
  network: 'give the task network: [], or choose another provider',
  ask: 'leave out --ask, or choose another provider',
  approve: 'leave out --approve, or choose spawn or fork',
  depthLimit: 'set maxDepth: provider-managed to leave depth to it, or choose another provider',
};

export const draftOf = ({ model, effort, persona, outputSchema, policy }: Profile): Draft => ({
  model,
  effort,
  persona,
  outputSchema,
  policy,
});

export const unsupported = (
  provider: SubagentProvider,
  what: string,
  remedy = 'choose another provider',
): SubagentError =>
  new SubagentError('UNSUPPORTED_CAPABILITY', `The provider "${provider.name}" does not support ${what}; ${remedy}.`);

function requireCapabilities(provider: SubagentProvider, needs: Required<Capabilities>): void {
  for (const name of Object.keys(needs) as (keyof Capabilities)[]) {
    if (needs[name] && !provider.capabilities[name]) throw unsupported(provider, name, REMEDIES[name]);
  }
}

function prepareContinuable(provider: SubagentProvider, draft: Draft): void {
  if (!provider.prepareContinuable) throw unsupported(provider, 'continuable children');
  provider.prepareContinuable(draft);
}
