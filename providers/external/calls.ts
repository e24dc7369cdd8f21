// What can be told from an agent's tool calls. Each agent has its own names and words, and none has a field for these.
import type { ToolOutput } from '../../src/contract/message.js';
import { attempt } from '../../src/util/errors.js';

const READS_ONE_FILE = /^read(_file)?$/i;
const RUNS_A_COMMAND = /bash|shell|command|exec/i;
const DENIED = /\b(denied|rejected|not allowed|not in workspace)\b|permissions? to|outside (of )?the/i;
/** A command prints what it likes, so only a sandbox's own words count there. */
const COMMAND_DENIED = /\bDenied: |^Permission to use/;
const UNDECODABLE = /\bbinary\b|UTF-8/i;

/** The values of the arguments whose names speak of a path, at any depth. */
export function pathsIn(args: unknown): string[] {
  const fields = typeof args === 'string' ? attempt(() => JSON.parse(args)) : args;
  if (typeof fields !== 'object' || fields === null) return [];
  return Object.entries(fields).flatMap(([name, value]) =>
    typeof value !== 'string' ? pathsIn(value) : /path$/i.test(name) ? value : [],
  );
}

/** For a call that failed with this output. */
export function refusalOf(
  call: { name: string; args: unknown },
  output: string,
): Pick<ToolOutput, 'denied' | 'unread'> {
  const isDenied = (RUNS_A_COMMAND.test(call.name) ? COMMAND_DENIED : DENIED).test(output);
  const [unread] = READS_ONE_FILE.test(call.name) && (isDenied || UNDECODABLE.test(output)) ? pathsIn(call.args) : [];
  return { ...(isDenied && { denied: true }), ...(unread !== undefined && { unread }) };
}
