import { messageOf } from '../../src/contract/errors.js';
import type { Policy } from '../../src/contract/policy.js';
import { within } from '../../src/contract/within.js';
import type { ExternalSettings, Services } from './backend.js';
import { died, quote } from './failures.js';
import { backendOf } from './index.js';
import { withAgent } from './launch.js';
import { modelFor } from './model.js';
import { Wire } from './wire.js';

const HANDSHAKE_SECONDS = 60;

export interface AgentHealth {
  version?: string;
  /** What is wrong, and how to put it right. */
  problem?: string;
}

/** Starts an agent as a task would, and shakes hands with it. No model is called. */
export async function checkAgent(settings: ExternalSettings, services: Services): Promise<AgentHealth> {
  const backend = backendOf(settings);
  const { title } = backend;
  const { config } = services;
  const policy: Policy = { sandbox: config.sandbox, toolFilter: {}, delegate: false, maxDepth: config.maxDepth };
  const refusal = backend.refusal?.({ policy });
  if (refusal) return { problem: `It ${refusal}.` };
  const model = modelFor(undefined, settings, config);
  const order = { cwd: config.cwd, env: {}, policy, model, input: [], session: undefined };
  try {
    const { version, signedOut } = await withAgent(
      { ...services, backend, settings },
      order,
      async (agent, job, driver) => {
        const wire = new Wire(agent);
        const death = agent.exited.then((exit) => {
          throw new Error(died(title, exit, agent.errorTail(), false).diagnostic);
        });
        const checkup = Promise.race([driver.check(wire, job), wire.broken, death]);
        if (await within(HANDSHAKE_SECONDS * 1000, checkup)) return checkup;
        throw new Error(`${title} did not answer in ${HANDSHAKE_SECONDS} s; check the provider's command and args.`);
      },
    );
    return { version, ...(signedOut && { problem: `${title} has no login; ${backend.login}.` }) };
  } catch (error) {
    return { problem: quote(messageOf(error)) };
  }
}
