import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { AGENTS_NODE, nodeProgram } from '../../../scripts/conda.mjs';

const MODULES = join(import.meta.dirname, '../../agents/node_modules');
const PLATFORM = `${process.platform}-${process.arch}`;

/** The pinned agents, by their full paths, so that no test can run one that the machine happens to have. */
export const PROGRAMS = {
  codex: join(MODULES, '.bin/codex'),
  claude: join(MODULES, `@anthropic-ai/claude-code-${PLATFORM}/claude`),
  opencode: join(MODULES, `opencode-${PLATFORM}/bin/opencode`),
  gemini: join(MODULES, '.bin/gemini'),
  dsh: join(MODULES, '.bin/dsh'),
};

export const NODE = nodeProgram(AGENTS_NODE);

/** Starts with a Node that is new enough for dsh. */
export const PATH = `${dirname(NODE)}:/usr/bin:/bin`;

export const versionOf = (name: string): string =>
  JSON.parse(readFileSync(join(MODULES, name, 'package.json'), 'utf8')).version;
