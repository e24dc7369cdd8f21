import type { Policy } from '../../src/contract/policy.js';
import { within } from '../../src/util/within.js';
import { died } from './failures.js';
import { type ConfiguredAgent, withAgent } from './launch.js';
import { modelFor } from './model.js';
import { AgentStdio } from './stdio.js';
import type { AgentSpec, Driver } from './types.js';

/** Starts an agent for something other than a turn. It throws if the agent dies, or takes longer than `seconds`. */
export function askAgent<T>(
  configured: ConfiguredAgent,
  { policy, env = {}, seconds }: { policy: Policy; env?: Record<string, string>; seconds: number },
  ask: (stdio: AgentStdio, spec: AgentSpec, driver: Driver) => Promise<T>,
): Promise<T> {
  const { config, settings, info } = configured;
  const model = modelFor(undefined, settings, config);
  const request = { cwd: config.cwd, env, policy, model, input: [], session: undefined };
  return withAgent(configured, request, async (agent, spec, driver) => {
    agent.spareWhile(() => driver.isRenewingLogin?.(spec, false) ?? false);
    const stdio = new AgentStdio(agent);
    const death = agent.exited.then((exit) => {
      throw new Error(died(info.title, exit, agent.errorTail(), false).diagnostic);
    });
    const done = Promise.race([ask(stdio, spec, driver), stdio.broken, death]);
    if (await within(seconds * 1000, done)) return done;
    throw new Error(`${info.title} did not answer in ${seconds} s; check the provider's command and args.`);
  });
}
