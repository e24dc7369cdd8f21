import type { Login } from '../../src/contract/backend.js';
import type { Policy } from '../../src/contract/policy.js';
import { messageOf } from '../../src/util/errors.js';
import { askAgent } from './ask.js';
import { quote } from './failures.js';
import { agentInfoOf, refusalOf } from './index.js';
import type { ExternalSettings, Services } from './types.js';

const HANDSHAKE_SECONDS = 60;

export interface AgentHealth {
  version?: string;
  login?: Login;
  problem?: string;
}

export async function checkAgent(settings: ExternalSettings, services: Services): Promise<AgentHealth> {
  const info = agentInfoOf(settings);
  const { config } = services;
  const policy: Policy = { sandbox: config.sandbox, toolFilter: {}, delegate: false, maxDepth: config.maxDepth };
  const refusal = refusalOf(settings, { policy });
  if (refusal) return { problem: `It ${refusal}.` };
  try {
    const { version, signedOut, login } = await askAgent(
      { ...services, info, settings },
      { policy, seconds: HANDSHAKE_SECONDS },
      (stdio, spec, driver) => driver.check(stdio, spec),
    );
    return signedOut ? { version, problem: `${info.title} has no login; ${info.login}.` } : { version, login };
  } catch (error) {
    return { problem: quote(messageOf(error)) };
  }
}
