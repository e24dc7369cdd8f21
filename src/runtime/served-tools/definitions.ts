import type { AgentDefinition } from '../../contract/agent.js';
import type { JsonSchema } from '../../contract/message.js';
import type { SubagentProvider } from '../../contract/provider.js';
import { ASK_USER } from '../../contract/question.js';
import type { ToolDefinition } from '../../contract/tool.js';
import { oneLine } from '../../util/text.js';
import { parametersOf, SCHEMAS, type ToolName } from './schemas.js';

export const STRUCTURED_OUTPUT = 'structured_output';
export const DELEGATION_TOOL_NAMES = [...Object.keys(SCHEMAS), STRUCTURED_OUTPUT];

/** These are sent with every step, so with hundreds of agents only names are listed, and with thousands none. */
const MAX_CATALOGUE_CHARS = 4000;

/** The arguments that are of no use to a parent whose children cannot write. */
const NEED_WRITING = ['isolation', 'protect', 'save_to'];

const WORKFLOW_DESCRIPTION =
  'Run subagents in stages from a JavaScript script, and get what it returns. It begins `export const meta = ' +
  '{name, description}`, may await and return, and has no imports, files, clock or randomness. Globals: args; ' +
  'agent(prompt, {label, schema, provider, model, isolation, check}) gives text, an object if it has a JSON Schema, ' +
  'or null on failure; parallel([() => …]); pipeline(items, ...stages) with stage(previous, item, index); phase(title).';

export interface Choices {
  providers: readonly SubagentProvider[];
  defaultProvider: string;
  agents: readonly AgentDefinition[];
  /** False for a client, which hears of its children only when it calls a tool. */
  canBeWoken: boolean;
  mayWrite: boolean;
  hasNetwork: boolean;
}

/** Every call derives its ids from its place in the log, so running one again after a crash does nothing twice. */
function define(name: ToolName, description: string, waits = false): ToolDefinition {
  return { name, description, parameters: parametersOf(name), readOnly: true, ...(waits && { waits }) };
}

export function delegationTools(choices: Choices): ToolDefinition[] {
  const subagent = define('subagent', describeSubagent(choices), true);
  const fanOut = define(
    'fan_out',
    'Start many subagents at once, each described as for `subagent`, and return all their answers. ' +
      'A provider, agent, model or output_schema here is for all. With run_in_background, return their ids at once.',
    true,
  );
  const eachTask = (propertiesOf(fanOut.parameters).tasks as JsonSchema).items;
  for (const schema of [subagent.parameters, fanOut.parameters, eachTask]) {
    const properties = propertiesOf(schema as JsonSchema);
    properties.provider = { type: 'string', enum: choices.providers.map(({ name }) => name) };
    // Vendors refuse a schema with an empty enum.
    if (choices.providers.length === 0) delete properties.provider;
    if (!choices.mayWrite) for (const name of NEED_WRITING) delete properties[name];
    if (!choices.hasNetwork) delete properties.network;
    if (choices.agents.length === 0) delete properties.agent;
    if (!choices.providers.some((provider) => provider.inheritsParentContext)) delete properties.inherit;
  }
  return [
    subagent,
    fanOut,
    define('workflow', WORKFLOW_DESCRIPTION, true),
    define(
      'job_output',
      "Get subagents' latest results, or their progress so far. `wait` blocks until any or all have settled, " +
        'or timeout_ms passes. `offset` pages through a long result.',
      true,
    ),
    ...(choices.mayWrite
      ? [
          define(
            'merge_subagents',
            "Merge completed subagents' worktree edits into one git branch. A conflict goes to a subagent to mend.",
            true,
          ),
        ]
      : []),
    define('job_kill', 'Stop a subagent and all of its own subagents for good.'),
    define('send_message', 'Give a continuable subagent its next turn. It queues if the subagent is busy.'),
    define('interrupt_agent', "Stop a subagent's current turn. A continuable one can be messaged again."),
    define('list_agents', 'List your subagents: ids, labels, states and usage.'),
  ];
}

export const reportTool = (): ToolDefinition =>
  define(
    'report',
    'Tell your parent something before you finish. `quiet` (default) reaches it at its next step; `wakeup` wakes it now.',
  );

export const askUserTool = (): ToolDefinition => ({
  name: ASK_USER,
  description:
    'Ask the user something that you cannot find out or decide yourself, and get the answer. The user sees only your ' +
    'question, so it must stand alone. Other agents who ask in the very same words get the same answer: so word a ' +
    'general question plainly, and name your own case in one that is only about that.',
  parameters: {
    type: 'object',
    properties: { question: { type: 'string' } },
    required: ['question'],
    additionalProperties: false,
  },
  readOnly: true,
});

export const structuredOutputTool = (parameters: JsonSchema): ToolDefinition => ({
  name: STRUCTURED_OUTPUT,
  description: 'Give your final answer, which must come through this tool. A valid call ends your work.',
  parameters,
  readOnly: true,
  endsTurn: true,
});

const propertiesOf = (schema: JsonSchema): Record<string, unknown> => schema.properties as Record<string, unknown>;

function describeSubagent({ providers, defaultProvider, agents, canBeWoken }: Choices): string {
  const [together, told] = canBeWoken
    ? ['Calls in one step run side by side', 'you are told when it settles, so do not poll']
    : ['For several at once, use fan_out', 'nothing will wake you, so wait for it with job_output before you finish'];
  const lines = providers.map(({ name, description, inheritsParentContext }) => {
    const context = inheritsParentContext
      ? 'sees your finished turns (with inherit "steps", also this turn so far)'
      : 'sees only its prompt, which must stand alone';
    return `- ${name}${name === defaultProvider ? ' (default)' : ''}: ${description ? `${description}; ` : ''}${context}`;
  });
  return [
    `Hand a task to a subagent and return its final answer. ${together}. With ` +
      `run_in_background, return its id at once; ${told}. A continuable one ` +
      'runs in the background and takes more turns through send_message.',
    'Providers:',
    ...lines,
    ...(agents.length > 0 ? ['Agents:', catalogue(agents)] : []),
  ].join('\n');
}

function catalogue(agents: readonly AgentDefinition[]): string {
  const share = Math.floor(MAX_CATALOGUE_CHARS / agents.length);
  if (share >= 70) {
    return agents
      .map(({ name, description }) => `- ${oneLine(`${name}: ${description}`, Math.min(share, 300))}`)
      .join('\n');
  }
  const names = oneLine(agents.map(({ name }) => name).join(', '), MAX_CATALOGUE_CHARS);
  return `${names}\nPass a topic as \`agent\` to get the matching agents' descriptions.`;
}

export function agentsAbout(topic: string, agents: readonly AgentDefinition[]): string {
  const words = topic.toLowerCase().match(/[\p{L}\p{N}]{2,}/gu) ?? [];
  const score = ({ name, description }: AgentDefinition): number =>
    words.reduce(
      (sum, word) => sum + 3 * Number(name.includes(word)) + Number(description.toLowerCase().includes(word)),
      0,
    );
  const matches = agents.filter(score).sort((a, b) => score(b) - score(a));
  return matches.length > 0 ? `\nAgents that may fit:\n${catalogue(matches.slice(0, 10))}` : '';
}
