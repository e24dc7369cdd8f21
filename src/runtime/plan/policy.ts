import type { Config } from '../../config/schema.js';
import type { AgentDefinition } from '../../contract/agent.js';
import { invalid, unauthorized } from '../../contract/errors.js';
import { commonHosts, hostsBeyond } from '../../contract/hosts.js';
import { unknownName } from '../../contract/parse.js';
import { isWider, type MaxDepth, type Policy, permits, type Sandbox, type ToolFilter } from '../../contract/policy.js';
import type { ParsedTask } from '../../contract/request.js';

/** `provider-managed` applies only to an external agent's built-in subagents. Our own delegation then stops at this depth. */
const DEFAULT_MAX_DEPTH = 3;

export const depthLimit = (maxDepth: MaxDepth): number =>
  maxDepth === 'provider-managed' ? DEFAULT_MAX_DEPTH : maxDepth;

type Asked = Pick<ParsedTask, 'sandbox' | 'network' | 'toolFilter' | 'delegate' | 'maxDepth'>;

/** The narrowest of what the config, the ancestors, the agent and the task each allow. */
export function narrowPolicy(config: Config, above: Policy[], agent: AgentDefinition | undefined, task: Asked): Policy {
  const ceiling = [...above, agent].reduce<Sandbox>(
    (sandbox, other) => (other?.sandbox && isWider(sandbox, other.sandbox) ? other.sandbox : sandbox),
    config.sandbox,
  );
  if (task.sandbox && isWider(task.sandbox, ceiling)) {
    throw unauthorized(
      `The sandbox ${task.sandbox} is wider than ${ceiling}, which is all that the config, the agent and the parent allow.`,
    );
  }
  const hosts = above.reduce((all, { network = [] }) => commonHosts(all, network), config.network);
  const beyond = hostsBeyond(hosts, task.network).join(',');
  if (beyond) {
    throw unauthorized(
      `network: ${beyond} is beyond what the config and the parent allow, which is ${hosts.join(',') || 'none'}. Only the user can widen that, with --network.`,
    );
  }
  const network = task.network ?? hosts;
  const approve = [...new Set([config, ...above].flatMap((each) => each.approve ?? []))];
  const depths = [task.maxDepth ?? above[0]?.maxDepth ?? config.maxDepth, ...above.map(({ maxDepth }) => maxDepth)];
  return {
    sandbox: task.sandbox ?? ceiling,
    toolFilter: [...above, agent, task].reduce<ToolFilter>((all, each) => intersect(all, each?.toolFilter ?? {}), {}),
    delegate: task.delegate ?? agent?.delegate ?? config.delegate,
    maxDepth: depths.every((depth) => depth === 'provider-managed')
      ? 'provider-managed'
      : Math.min(...depths.map(depthLimit)),
    ...(network.length > 0 && { network }),
    ...(approve.length > 0 && { approve }),
  };
}

/** A misspelt name would let the tool that it means run unasked. */
export function requireKnownTools(approve: string[], known: string[]): void {
  const unknown = approve.find((pattern) => !known.some((name) => permits({ allow: [pattern] }, name)));
  if (unknown !== undefined) throw invalid(`approve: ${unknownName('tool', unknown, known)}`);
}

function intersect(a: ToolFilter, b: ToolFilter): ToolFilter {
  // A name that ends in `*` is kept only where the other list covers all of it.
  const inBoth = (name: string): boolean => permits({ allow: a.allow }, name) && permits({ allow: b.allow }, name);
  const allow = a.allow && b.allow ? [...new Set([...a.allow, ...b.allow])].filter(inBoth) : (a.allow ?? b.allow);
  const deny = [...new Set([...(a.deny ?? []), ...(b.deny ?? [])])];
  return { ...(allow && { allow }), ...(deny.length > 0 && { deny }) };
}
