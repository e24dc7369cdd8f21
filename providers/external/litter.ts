import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Access } from '../../src/sandbox/access.js';
import { isStandIn, STAND_INS, watchForPlanted } from '../../src/sandbox/locked-paths.js';
import { fileRules } from '../../src/sandbox/rules.js';
import { survey } from '../../src/sandbox/scan.js';
import type { Job } from './backend.js';

/** Agents that share a folder share its stand-ins, so the last to leave clears them away. */
const folders = new Map<string, { agents: number; absent: string[] }>();

/** Call what this returns once the agent has gone. It removes stand-ins, and undoes locked files that were planted. */
export async function watchFolder({ cwd, policy: { sandbox }, config, processes }: Job): Promise<() => Promise<void>> {
  if (sandbox !== 'workspace-write') return async () => {};
  const rules = fileRules(config);
  const access = new Access({ cwd, sandbox, rules });
  const { root } = access;
  const undoPlanted = watchForPlanted(processes, { cwd, sandbox, rules }, await survey(access));
  const absent = STAND_INS.map((name) => join(root, name)).filter((path) => !existsSync(path));
  const folder = folders.get(root) ?? { agents: 0, absent };
  folders.set(root, folder);
  folder.agents++;

  return async () => {
    await undoPlanted();
    if (--folder.agents > 0) return;
    folders.delete(root);
    for (const path of folder.absent.filter(isStandIn)) rmSync(path, { recursive: true, force: true });
  };
}
