import { toolEntries } from '../../config/agents/tools.js';
import { findModel } from '../../config/models.js';
import { providersOf } from '../../config/providers.js';
import type { Config } from '../../config/schema.js';
import { invalid, SubagentError } from '../../contract/errors.js';
import { parse } from '../../contract/parse.js';
import { permits } from '../../contract/policy.js';
import { effortSchema, type ParsedTask, taskSchema } from '../../contract/request.js';
import { type AgentCall, WORKFLOW } from '../../contract/workflow.js';
import { attempt } from '../../util/errors.js';
import { oneLine } from '../../util/text.js';
import type { ChildSpec, Placement, Planner } from '../plan/planner.js';
import type { Profiles } from '../plan/profiles.js';
import type { Registry } from '../plan/registry.js';
import type { Under } from '../tree/children.js';
import type { Tally } from './tally.js';

export interface CallPlannerParts {
  config: Config;
  planner: Planner;
  profiles: Profiles;
  registry: Registry;
  bases?: Placement['bases'];
}

/** A script has no conversation and no later turn. Tools trust `context`, so only a program may set that. */
const NOT_FOR_SCRIPTS = ['prompt', 'parent', 'history', 'inherit', 'continuable', 'signal', 'context', 'after'];
const TASK_FIELDS = Object.keys(taskSchema.shape).filter((field) => !NOT_FOR_SCRIPTS.includes(field));
const OPTIONS = [...TASK_FIELDS, 'phase', 'schema', 'agentType', 'disallowedTools', 'bashCommandClamp'];

const ANSWERS_A_PROGRAM =
  'A program reads your final answer as a return value. Give only what was asked for, with no greeting or comment.';

const BUILT_IN_AGENTS = new Map<string, Pick<ParsedTask, 'persona' | 'sandbox'>>([
  ['general-purpose', {}],
  ['claude', {}],
  ['claude-code-guide', { sandbox: 'read-only' }],
  ['statusline-setup', {}],
  ['Explore', { sandbox: 'read-only', persona: 'Search and read the files, and say what you found and where.' }],
  ['Plan', { sandbox: 'read-only', persona: 'Study the code, and give a plan: its steps, its files and its risks.' }],
]);

const CLAUDE_FAMILY = /^(haiku|sonnet|opus|fable)/i;

const isUnsupported = (error: unknown): boolean =>
  error instanceof SubagentError && error.code === 'UNSUPPORTED_CAPABILITY';

/** Turns a script's `agent()` into a child's spec, or refuses it. A script is planned as a model is: it can only narrow. */
export class CallPlanner {
  constructor(
    private readonly parts: CallPlannerParts,
    private readonly tally: Tally,
  ) {}

  plan(call: AgentCall, under: Under): ChildSpec {
    const task = this.taskOf(call);
    const persona = [task.persona, ANSWERS_A_PROGRAM].filter(Boolean).join('\n\n');
    let spec: ChildSpec;
    try {
      spec = this.place({ ...task, persona }, under);
    } catch (error) {
      if (!isUnsupported(error)) throw error;
      spec = this.place(task, under);
    }
    spec.descriptor.phase = call.phase && oneLine(String(call.phase), 200);
    return spec;
  }

  /** Whether any agent would be refused where this one is to run, as with no model, price or repository. */
  isConfigAtFault(error: unknown, { prompt, options: all }: AgentCall, under: Under): boolean {
    if (isUnsupported(error)) return true;
    const { label, provider, model, agent, agentType, isolation } = all;
    const options = { label, provider, model, agent, agentType, isolation };
    const task = attempt(() => this.taskOf({ type: 'agent', prompt, options }));
    return task !== undefined && !attempt(() => this.place(task, under));
  }

  private place(task: ParsedTask, under: Under): ChildSpec {
    return this.parts.planner.plan(task, { origin: 'model', mode: 'foreground', bases: this.parts.bases, ...under });
  }

  private taskOf({ prompt, options }: AgentCall): ParsedTask {
    const { schema, agentType, disallowedTools, bashCommandClamp, ...fields } = this.known(options);
    if (fields.isolation === 'none') fields.isolation = undefined;
    if (fields.effort !== undefined && !effortSchema.safeParse(fields.effort).success) {
      this.tally.note(`The effort ${JSON.stringify(fields.effort)} is unknown, and is ignored.`);
      fields.effort = undefined;
    }
    const task = parse(taskSchema, {
      ...{ prompt: /\S/.test(prompt) ? prompt : '(no prompt)', outputSchema: schema, delegate: false },
      ...(agentType !== undefined && this.agentOf(String(agentType))),
      ...fields,
      ...(fields.label !== undefined && { label: String(fields.label) }),
    });
    const provider = this.parts.planner.providerFor(task);
    if (provider === WORKFLOW) throw invalid('provider: Run another script with workflow(name, args).');
    task.model &&= this.modelFor(task.model, provider);
    const denied = this.denied(disallowedTools, bashCommandClamp, provider);
    if (denied.length > 0)
      task.toolFilter = { ...task.toolFilter, deny: [...(task.toolFilter?.deny ?? []), ...denied] };
    return task;
  }

  private known(options: AgentCall['options']): AgentCall['options'] {
    const given = Object.entries(options).filter(([, value]) => value !== null && value !== undefined && value !== '');
    for (const [name] of given)
      if (!OPTIONS.includes(name))
        this.tally.note(`agent() has no option ${JSON.stringify(oneLine(name, 60))}, so that is ignored.`);
    return Object.fromEntries(given.filter(([name]) => OPTIONS.includes(name)));
  }

  /** The user's own definitions win. One from a plugin, `plugin:name`, is looked for under its last name too. */
  private agentOf(type: string): Pick<ParsedTask, 'agent' | 'persona' | 'sandbox'> {
    const agent = [type, type.replace(/^.*:/, '')].find((name) => this.parts.profiles.hasAgent(name));
    return agent ? { agent } : (BUILT_IN_AGENTS.get(type) ?? { agent: type });
  }

  /** Scripts name Claude's models, and must run wherever the config sends them. */
  private modelFor(model: string, provider: string): string | undefined {
    const { config } = this.parts;
    if (model === 'inherit') return undefined;
    const type = providersOf(config).get(provider)?.type;
    const family = CLAUDE_FAMILY.exec(model)?.[0].toLowerCase();
    if (type === 'spawn' || type === 'fork') {
      const found = findModel(config, model);
      const isStandIn = family && found === config.models.default && !found?.model.toLowerCase().includes(family);
      if (found && !isStandIn) return model;
      this.tally.note(`The config has no model "${model}", so the default model serves instead.`);
      return undefined;
    }
    if (!type || type === 'claude-code' || type === 'cluster' || !(family || model.startsWith('claude-'))) return model;
    this.tally.note(`The provider ${provider} has no model "${model}", so its default model serves instead.`);
    return undefined;
  }

  /** A rule that allows only some commands cannot be kept to, so the whole tool is withheld. */
  private denied(disallowed: unknown, clamp: unknown, provider: string): string[] {
    if (disallowed === undefined && clamp === undefined) return [];
    const { profiles, registry } = this.parts;
    const deny = toolEntries('disallowedTools', disallowed ?? null).flatMap(({ names }) => names);
    if (clamp !== undefined) {
      this.tally.note('bashCommandClamp is not supported, so those agents get no bash at all.');
      deny.push('bash');
    }
    const known = [...profiles.toolNames, ...(registry.get(provider).toolNames ?? [])];
    return known.filter((name) => !permits({ deny }, name));
  }
}
