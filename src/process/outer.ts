import * as z from 'zod';
import { invalid } from '../contract/errors.js';
import { maxDepthSchema, networkSchema, sandboxSchema, toolFilterSchema } from '../contract/request.js';
import { readProc } from './proc.js';
import { tagInLimits } from './tags.js';

const VARIABLE = 'OFFSHOOT_PARENT';

const outerSchema = z.object({
  depth: z.int().nonnegative(),
  policy: z.object({
    sandbox: sandboxSchema,
    toolFilter: toolFilterSchema,
    delegate: z.boolean(),
    maxDepth: maxDepthSchema,
    network: networkSchema.optional(),
    approve: z.array(z.string()).optional(),
  }),
  /** The child is under a cap. `metered`: we are its backend, and all that we spend is reported to its ledger. */
  cap: z.enum(['metered', 'unmetered']).optional(),
});

/** The child that an Offshoot was started from inside. */
export type OuterChild = z.output<typeof outerSchema>;

export const toEnvironment = (outer: OuterChild): Record<string, string> => ({ [VARIABLE]: JSON.stringify(outer) });

/** The child that an environment belongs to, if any. By default, the one that this process was started from inside. */
export function fromEnvironment(env?: Record<string, string>): OuterChild | undefined {
  const value = env ? env[VARIABLE] : process.env[VARIABLE] || ofAncestors();
  try {
    return value ? outerSchema.parse(JSON.parse(value)) : undefined;
  } catch {
    throw invalid(`${VARIABLE} is set, but does not hold the depth and policy of a child.`);
  }
}

/** Agents filter the environment of the MCP servers that they start. On Linux, the agent's own can still be read. */
function ofAncestors(): string | undefined {
  if (!tagInLimits(readProc('self', 'limits'))) return undefined;
  for (let pid = process.ppid; pid > 0; pid = Number(/^PPid:\s*(\d+)/m.exec(readProc(pid, 'status'))?.[1])) {
    const entry = readProc(pid, 'environ')
      .split('\0')
      .find((each) => each.startsWith(`${VARIABLE}=`));
    if (entry) return entry.slice(VARIABLE.length + 1);
  }
  return undefined;
}
