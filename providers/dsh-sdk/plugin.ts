// A plugin that runs inside dsh, beside its JSON-RPC runtime, and adds what that lacks: a persona, a tool filter,
// an effort, resuming and cancelling. dsh loads this file alone, so it imports nothing.

export interface PluginConfig {
  sessionId: string;
  resume: boolean;
  persona?: string;
  tools: string[];
  /** The first of these that the model has is used. */
  efforts?: string[];
}

interface ModelCall {
  provider: string;
  model: string;
  reasoningEffort?: string;
}

interface AgentOptions {
  sessionId?: string;
  resumeSessionId?: string;
  agentOptions?: object;
  setup?(context: Context): void;
}

interface Handle {
  agent: { session: object; cancel(cause: { kind: 'user' }): void; whenIdle(): Promise<void> };
}

/** The services of dsh 0.1 that we use. */
interface Context {
  get(name: 'loader'): { await(): Promise<void> };
  provide(name: string, value: unknown): void;
  on(event: 'agent/request', listener: (payload: unknown, next: () => Promise<ModelCall>) => Promise<ModelCall>): void;
  llm: { resolveModelInfo(provider: string, model: string): Promise<{ reasoning?: { efforts: { id: string }[] } }> };
  agents: Record<'create' | 'resume', (options: AgentOptions) => Promise<Handle>>;
  sessions: { flush(session: object): Promise<void> };
  tools: { schemas(): { name: string }[]; restrict(filter: { allow: string[] }): void };
  systemPrompt: {
    section(section: { name: string; order: number; text: string }): void;
    variable(name: string, value: () => string): void;
  };
}

export const name = 'offshoot';
export const inject = ['agents', 'llm', 'sessions', 'tools', 'systemPrompt'];

export function apply(context: Context, { sessionId, resume, persona, tools, efforts }: PluginConfig): void {
  const { agents } = context;
  const create = agents.create.bind(agents);
  let handle: Handle | undefined;

  const restrict = (scope: Context): void => {
    const present = context.tools.schemas().map((tool) => tool.name);
    scope.tools.restrict({ allow: tools.filter((tool) => present.includes(tool)) });
  };
  const setup = (scope: Context): void => {
    restrict(scope);
    if (efforts) scope.on('agent/request', async (_, next) => withEffort(context, await next(), efforts));
    if (!persona) return;
    // A section is a template, and a variable's value is not.
    scope.systemPrompt.variable('offshoot_persona', () => persona);
    scope.systemPrompt.section({ name: 'offshoot:persona', order: 1, text: '{{offshoot_persona}}' });
  };

  agents.create = async (options) => {
    if (options.sessionId !== sessionId) {
      // One of dsh's own subagents gets no tool that its parent lacks.
      return create({ ...options, setup: (scope) => [restrict(scope), options.setup?.(scope)][1] });
    }
    await context.get('loader').await();
    const { agentOptions } = options;
    handle = await (resume
      ? agents.resume({ resumeSessionId: sessionId, agentOptions, setup })
      : create({ ...options, setup }));
    return handle;
  };

  context.provide('offshootReady', true);

  // The runtime has no request to cancel, and by itself it outlives its input.
  process.stdin.once('end', async () => {
    const agent = handle?.agent;
    agent?.cancel({ kind: 'user' });
    await agent?.whenIdle();
    if (agent) await context.sessions.flush(agent.session);
    process.stdout.write('', () => process.exit(0));
  });
}

/** A model with no levels is given the one that was asked for, which dsh then refuses in its own words. */
async function withEffort({ llm }: Context, call: ModelCall, efforts: string[]): Promise<ModelCall> {
  const { reasoning } = await llm.resolveModelInfo(call.provider, call.model);
  const nearest = efforts.find((effort) => reasoning?.efforts.some(({ id }) => id === effort));
  return { ...call, reasoningEffort: nearest ?? efforts[0] };
}
