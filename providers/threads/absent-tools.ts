import type { ProviderPlan } from '../../src/contract/child.js';
import { TOOL_NAMES, WEB_FETCH } from '../../src/workspace/tools/definitions.js';
import type { Workspace } from '../../src/workspace/workspace.js';
import { pinnedOf } from './pinned.js';

const BUILT_IN = [...TOOL_NAMES, WEB_FETCH];

/** A tool that a program gave as an object lives only in that program. Without it, a child would complete with its work undone. */
export function absentToolOf(plan: ProviderPlan, { objects }: Workspace): string | undefined {
  const inModules = pinnedOf(plan)?.userTools ?? [];
  const absent = plan.tools?.find(
    ({ name }) =>
      !BUILT_IN.includes(name) && !name.startsWith('mcp__') && !inModules.includes(name) && !objects.find(name),
  );
  return (
    absent && `The tool "${absent.name}" belongs to the program that started the task; carry on in one that has it.`
  );
}
