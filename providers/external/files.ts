import { readFile, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import type { AgentSpec } from './types.js';

export const homeOf = ({ env }: Pick<AgentSpec, 'env'>): string => env.HOME ?? env.USERPROFILE ?? homedir();

/** Hands something to an agent as a file, since a command line is short and other users can read it. */
export async function scratchFile({ scratch }: AgentSpec, name: string, content: string | object): Promise<string> {
  const file = join(scratch, name);
  await writeFile(file, typeof content === 'string' ? content : JSON.stringify(content));
  return file;
}

/** An agent's settings. It is for the agent to complain if they are missing or broken. */
export async function readSettings<Settings extends object>(file: string): Promise<Partial<Settings>> {
  return parseSettings(await readFile(file, 'utf8').catch(() => ''));
}

export const parseSettings = <Settings extends object>(text: string): Partial<Settings> => parse(text.trim()) ?? {};
