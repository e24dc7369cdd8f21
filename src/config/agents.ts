import { basename } from 'node:path';
import type { AgentDefinition } from '../contract/agent.js';
import { messageOf } from '../util/errors.js';
import { load } from '../util/files/paths.js';
import { defineAgent } from './agents/definition.js';
import { withWebFetch } from './agents/tools.js';
import type { Config } from './schema.js';
import { readText } from './text.js';

export interface LoadedAgents {
  agents: AgentDefinition[];
  skipped: { file: string; reason: string }[];
}

/** Reads the config's folders in order. Of two definitions with one name, the first wins. */
export function loadAgents(config: Pick<Config, 'agents'> & Partial<Pick<Config, 'network'>>): LoadedAgents {
  const agents = new Map<string, AgentDefinition>();
  const skipped: LoadedAgents['skipped'] = [];
  for (const file of new Set(config.agents.flatMap(definitionsIn))) {
    try {
      const written = defineAgent(readText(file), file);
      const agent = config.network?.length ? withWebFetch(written) : written;
      const first = agents.get(agent.name);
      if (first) skipped.push({ file, reason: `The name "${agent.name}" is taken by ${first.file}.` });
      else agents.set(agent.name, agent);
    } catch (error) {
      skipped.push({ file, reason: messageOf(error) });
    }
  }
  return { agents: [...agents.values()], skipped };
}

function definitionsIn(folder: string): string[] {
  // Required here, so that a run with no agent does not pay for loading it.
  const { globSync } = load('tinyglobby') as typeof import('tinyglobby');
  return globSync('**/*.md', { cwd: folder, absolute: true, caseSensitiveMatch: false, deep: 10 })
    .filter((file) => basename(file).toLowerCase() !== 'readme.md')
    .sort();
}
