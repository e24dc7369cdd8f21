import { resolve } from 'node:path';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import { fileRules } from '../../src/workspace/rules.js';
import { Access } from '../../workers/tools/access.js';
import type { Job } from '../external/backend.js';
import { isConfined } from '../external/fence.js';

const READS = ['read', 'search', 'think'];
export const WRITES = ['edit', 'delete', 'move'];

/** Our answer when an agent asks whether it may make a call. */
export function mayCall({ kind, locations }: ToolCallUpdate, job: Job): boolean {
  const { sandbox } = job.policy;
  if (sandbox === 'full-access') return true;
  // We cannot see what a command will touch, so only the operating system can vouch for it.
  if (kind === 'execute') return isConfined(job) && sandbox === 'workspace-write';
  const writes = WRITES.includes(kind ?? '');
  if (!writes && !READS.includes(kind ?? '')) return false;
  if (!locations?.length) return !writes || (isConfined(job) && sandbox === 'workspace-write');

  const access = new Access({ cwd: job.cwd, sandbox, rules: fileRules(job.config) });
  try {
    for (const { path } of locations) access.resolve(resolve(job.cwd, path), writes ? 'write' : 'read');
    return true;
  } catch {
    return false;
  }
}
