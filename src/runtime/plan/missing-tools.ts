import type { AgentDefinition } from '../../contract/agent.js';
import type { Profile } from '../../contract/child.js';
import { type Policy, permits } from '../../contract/policy.js';
import type { SubagentProvider } from '../../contract/provider.js';
import { TOOL_NAMES, WEB_FETCH, workingTools } from '../../workspace/tools/definitions.js';
import { DELEGATION_TOOL_NAMES } from '../served-tools/definitions.js';

/** What to tell the user, if an agent's definition asks for tools that its child does not get. */
export function missingToolsNotice(
  agent: AgentDefinition,
  profile: Profile,
  provider: SubagentProvider,
): string | undefined {
  const { policy, route } = profile;
  // A worker has tools of its own.
  if (provider.remote) return undefined;
  const offered = route[0]?.plan.tools?.map(({ name }) => name) ?? likelyTools(policy, provider);
  const known = [
    ...offered,
    ...(offered.includes(WEB_FETCH) ? ['WebFetch'] : []),
    ...(policy.delegate ? ['subagent'] : []),
  ];
  const missing = (agent.toolFilter.allow ?? [])
    // The user took these away, or they come with `subagent`.
    .filter(
      (name) => permits(policy.toolFilter, name) && (name === 'subagent' || !DELEGATION_TOOL_NAMES.includes(name)),
    )
    .filter((name) => !known.some((tool) => permits({ allow: [name] }, tool)));
  const withheld = agent.ignored.flatMap((note) => /^tool (.*) \(withheld/.exec(note)?.[1] ?? []);
  const all = [...missing.map((name) => name + remedyFor(name, policy)), ...withheld];
  return all.length > 0 ? `The agent "${agent.name}" does not get these of its tools: ${all.join(', ')}.` : undefined;
}

/** An external agent's plan lists no tools. Its own web tools need `full-access`. */
const likelyTools = ({ sandbox, network }: Policy, { toolNames = [] }: SubagentProvider): string[] => [
  ...workingTools(sandbox),
  ...(network ? [WEB_FETCH] : []),
  ...(sandbox === 'full-access' ? toolNames : []),
];

function remedyFor(name: string, { sandbox }: Policy): string {
  if (name === WEB_FETCH || name === 'WebFetch') return ' (needs --network)';
  return TOOL_NAMES.includes(name) && sandbox === 'read-only' ? ' (needs --sandbox workspace-write)' : '';
}
