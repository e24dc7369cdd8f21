import { messageOf } from '../../src/contract/errors.js';
import type { Policy } from '../../src/contract/policy.js';
import { within } from '../../src/contract/within.js';
import { died, quote } from './failures.js';
import { agentInfoOf } from './index.js';
import { withAgent } from './launch.js';
import { modelFor } from './model.js';
import { AgentStdio } from './stdio.js';
import type { ExternalSettings, Services } from './types.js';

const HANDSHAKE_SECONDS = 60;

export interface AgentHealth {
  version?: string;
  problem?: string;
}

export async function checkAgent(settings: ExternalSettings, services: Services): Promise<AgentHealth> {
  const info = agentInfoOf(settings);
  const { title } = info;
  const { config } = services;
  const policy: Policy = { sandbox: config.sandbox, toolFilter: {}, delegate: false, maxDepth: config.maxDepth };
  const refusal = info.refusal?.({ policy });
  if (refusal) return { problem: `It ${refusal}.` };
  const model = modelFor(undefined, settings, config);
  const request = { cwd: config.cwd, env: {}, policy, model, input: [], session: undefined };
  try {
    const { version, signedOut } = await withAgent(
      { ...services, info, settings },
      request,
      async (agent, spec, driver) => {
        const stdio = new AgentStdio(agent);
        const death = agent.exited.then((exit) => {
          throw new Error(died(title, exit, agent.errorTail(), false).diagnostic);
        });
        const handshake = Promise.race([driver.check(stdio, spec), stdio.broken, death]);
        if (await within(HANDSHAKE_SECONDS * 1000, handshake)) return handshake;
        throw new Error(`${title} did not answer in ${HANDSHAKE_SECONDS} s; check the provider's command and args.`);
      },
    );
    return { version, ...(signedOut && { problem: `${title} has no login; ${info.login}.` }) };
  } catch (error) {
    return { problem: quote(messageOf(error)) };
  }
}
