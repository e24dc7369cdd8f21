import { providersOf } from '../../src/config/providers.js';
import { providerSchema } from '../../src/config/schema.js';
import { messageOf } from '../../src/util/errors.js';
import { removeSession } from '../claude-code/sessions.js';
import { claudeFolder } from '../claude-code/settings.js';
import { deleteThreads } from '../codex/sessions.js';
import { askAgent } from './ask.js';
import { agentEnvironment } from './environment.js';
import { agentInfoOf } from './index.js';
import type { AgentSession, Checkpoint } from './recorder.js';
import type { ExternalSettings, Services } from './types.js';

interface SessionGroup {
  provider: string;
  home: AgentSession['home'];
  ids: Set<string>;
}

/** Removes the sessions of Codex and Claude Code that these checkpoints name. Returns why any had to stay. */
export async function removeSessions(checkpoints: Iterable<unknown>, services: Services): Promise<string[]> {
  const groups = new Map<string, SessionGroup>();
  for (const checkpoint of checkpoints) {
    // Any provider may store any data.
    const { provider, session } = (checkpoint ?? {}) as Partial<Checkpoint>;
    if (!provider || typeof session?.id !== 'string') continue;
    const key = JSON.stringify([provider, session.home]);
    const group = groups.get(key) ?? { provider, home: session.home, ids: new Set() };
    groups.set(key, group);
    group.ids.add(session.id);
  }
  const problems: string[] = [];
  for (const group of groups.values()) {
    await removeGroup(group, services).catch((error) =>
      problems.push(`The sessions of ${group.provider} were not removed: ${messageOf(error)}`),
    );
  }
  return problems;
}

async function removeGroup({ provider, home, ids }: SessionGroup, services: Services): Promise<void> {
  const named = providersOf(services.config).get(provider);
  const type = home?.agent ?? named?.type;
  if (type !== 'codex' && type !== 'claude-code') return;
  const settings = (named?.type === type ? named : providerSchema.parse({ type })) as ExternalSettings;
  const info = agentInfoOf(settings);
  if (type === 'claude-code') {
    const folder = home?.folder ?? claudeFolder(agentEnvironment(info, settings));
    for (const id of ids) removeSession({ folder, id });
    return;
  }
  // Codex also keeps a session in databases of its own, so it has to do the removing.
  const policy = { sandbox: 'read-only' as const, toolFilter: {}, delegate: false, maxDepth: 1 };
  const options = { policy, env: home && { CODEX_HOME: home.folder }, seconds: 60 + ids.size };
  await askAgent({ ...services, info, settings }, options, (stdio) => deleteThreads(stdio, ids));
}
