import type { Command } from 'commander';
import { loadAgents } from '../../../config/agents.js';
import { shortPath } from '../../../config/text.js';
import type { AgentDefinition } from '../../../contract/agent.js';
import { permits } from '../../../contract/policy.js';
import { configure } from '../configure.js';
import type { CommonFlags } from '../flags.js';
import { note, printAll } from '../output/streams.js';
import { jsonLine, oneLine, painterFor } from '../output/text.js';

const paint = painterFor(process.stdout);

export function define(command: Command): void {
  command
    .description('Lists the agent definitions found, what in them has no effect here, and the files that were skipped.')
    .option('--json', 'one JSON object a line; tools is null where the agent inherits them')
    .action(agents);
}

async function agents(flags: CommonFlags & { json?: boolean }): Promise<void> {
  const { config } = await configure(flags);
  const { agents, skipped } = loadAgents(config);
  await printAll(agents.map(flags.json ? asJson : asText));
  for (const { file, reason } of skipped) note(`Skipped ${shortPath(file)}: ${reason}`);
  if (agents.length === 0) note(`No agent definition is in ${config.agents.map(shortPath).join(' or ') || 'use'}.`);
}

const toolsOf = ({ toolFilter }: AgentDefinition): string[] | null =>
  toolFilter.allow?.filter((tool) => permits(toolFilter, tool)) ?? null;

function asJson(agent: AgentDefinition): string {
  const { persona: _persona, toolFilter, ...rest } = agent;
  return jsonLine({ ...rest, tools: toolsOf(agent), disallowedTools: toolFilter.deny ?? [] });
}

function asText(agent: AgentDefinition): string {
  const { name, description, file, model, effort, provider, sandbox, isolation, toolFilter, ignored } = agent;
  const tools = toolsOf(agent);
  const inherited = toolFilter.deny ? `all but ${toolFilter.deny.join(', ')}` : 'all';
  const facts = Object.entries({
    tools: tools ? tools.join(', ') || 'none' : inherited,
    model,
    effort,
    provider,
    sandbox,
    isolation,
  });
  const lines = [
    `${paint('bold', oneLine(name))}  ${paint('dim', oneLine(shortPath(file), 1000))}`,
    `  ${oneLine(description, 160)}`,
    `  ${paint('cyan', oneLine(facts.flatMap(([key, value]) => (value ? `${key}: ${value}` : [])).join(' · '), 1000))}`,
    ...(ignored.length > 0 ? [`  ${paint('yellow', `ignored: ${oneLine(ignored.join(', '), 1000)}`)}`] : []),
  ];
  return `${lines.join('\n')}\n\n`;
}
