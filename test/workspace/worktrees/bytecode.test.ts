import { readdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { resolveConfig } from '../../../src/config/resolve.js';
import { Access } from '../../../src/workspace/sandbox/access.js';
import { fileRules } from '../../../src/workspace/sandbox/rules.js';
import { removeStaleBytecodeIn } from '../../../src/workspace/worktrees/bytecode.js';
import { repository } from '../../support/workspace.js';

test('bytecode goes if its source was written after it, even within that second', () => {
  const seconds = { 'p/a.py': 1.6, 'p/ab.py': 1.2, 'p/__pycache__/a.py3.pyc': 1.4, 'p/__pycache__/ab.py3.pyc': 1.4 };
  const empty = Object.fromEntries(Object.keys(seconds).map((path) => [path, '']));
  const cwd = repository({ 'setup.py': '', '.gitignore': '__pycache__', ...empty });
  for (const [path, at] of Object.entries(seconds)) utimesSync(join(cwd, path), at, at);
  removeStaleBytecodeIn(new Access({ cwd, sandbox: 'workspace-write', rules: fileRules(resolveConfig({ cwd })) }));
  expect(readdirSync(join(cwd, 'p/__pycache__'))).toEqual(['ab.py3.pyc']);
});
