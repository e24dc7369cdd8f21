import type { FirstRequest } from '../../contract/runtime.js';
import { initialStatus } from '../child/transition.js';
import type { ChildSpec } from '../plan/planner.js';
import { briefingOf } from '../turn/briefing.js';

/** What a task that has not been stored would first be sent. */
export function firstRequestOf({ descriptor, prompt, unstored }: ChildSpec, now: number): FirstRequest {
  const { profile, cwd } = descriptor;
  const status = initialStatus({ ...descriptor, id: '', run: '', root: '', index: 0, seedLength: 0 }, now);
  const briefing = briefingOf(status, cwd, { peek: () => status });
  const own = unstored?.providers?.[0]?.systemPromptOf?.(profile, briefing);
  return {
    system: own ?? [profile.persona, profile.instructions, briefing].filter(Boolean).join('\n\n'),
    isWhole: own !== undefined,
    tools: [...(profile.route[0]?.plan.tools ?? []), ...profile.tools],
    prompt,
  };
}
