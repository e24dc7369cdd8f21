import { execSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { shellModel } from '../support/edits.js';
import { fileIn } from '../support/linter.js';
import { realProject, TIMEOUT } from './support.js';

const goPackage = (name: string) => ({
  [`${name}/f.go`]: `package ${name}\n\nfunc F() int { return 1 }\n`,
  [`${name}/f_test.go`]: `package ${name}\n\nimport "testing"\n\nfunc TestF(t *testing.T) {\n\tif F() != 2 {\n\t\tt.Error("no")\n\t}\n}\n`,
});
const pythonTest = (name: string) => `from ${name} import f\n\n\ndef test_f():\n    assert f() == 2\n`;

/** In each, two files have a problem. `edits` mend them. */
const TOOLS = {
  tsc: {
    packages: [],
    setup: 'npm install --no-save --no-audit --no-fund typescript@5',
    command: 'npx tsc --noEmit',
    files: {
      '.gitignore': 'node_modules\n',
      'package.json': '{}',
      'tsconfig.json': '{}',
      'a.ts': 'export const a: string = 1;\n',
      'b.ts': 'export const b: string = 1;\n',
    },
    edits: { 'a.ts': 'sed -i s/string/number/ a.ts', 'b.ts': 'sed -i s/string/number/ b.ts' },
  },
  eslint: {
    packages: [],
    setup: 'npm install --no-save --no-audit --no-fund eslint@9',
    command: 'npx eslint .',
    files: {
      '.gitignore': 'node_modules\n',
      'package.json': '{}',
      'eslint.config.mjs': 'export default [{ rules: { "no-var": "error", "no-console": "warn" } }];\n',
      ...{ 'a.js': 'var a = 1;\n', 'b.js': 'var b = 1;\n', 'c.js': 'console.log(1);\n' },
    },
    edits: { 'a.js': 'sed -i s/var/let/ a.js', 'b.js': 'sed -i s/var/let/ b.js' },
  },
  rustc: {
    packages: ['rust'],
    command: 'cargo check --offline',
    files: {
      '.gitignore': 'target\nCargo.lock\n',
      'Cargo.toml': '[package]\nname = "x"\nversion = "0.1.0"\nedition = "2021"\n',
      'src/lib.rs': 'use std::fs;\npub mod a;\npub mod b;\npub fn g(n: i32) -> i32 { n }\n',
      ...{ 'src/a.rs': 'pub fn a() -> i32 { crate::g(true) }\n', 'src/b.rs': 'pub fn b() -> i32 { true }\n' },
    },
    edits: { 'src/a.rs': 'sed -i s/true/1/ src/a.rs', 'src/b.rs': 'sed -i s/true/1/ src/b.rs' },
  },
  pytest: {
    packages: ['pytest'],
    command: 'python -m pytest -q',
    files: {
      '.gitignore': '__pycache__\n',
      ...{ 'a.py': 'def f():\n    return 1\n', 'tests/test_a.py': pythonTest('a') },
      ...{ 'b.py': 'def f():\n    return 1 / 0\n', 'tests/test_b.py': pythonTest('b') },
    },
    edits: { 'tests/test_a.py': 'sed -i s/1/1+1/ a.py', 'tests/test_b.py': 'sed -i "s:1 / 0:2:" b.py' },
  },
  'go test': {
    packages: ['go-nocgo'],
    command: 'go test -vet=off ./...',
    files: { 'go.mod': 'module example.test/m\n\ngo 1.21\n', ...goPackage('a'), ...goPackage('b') },
    edits: { 'a/f_test.go': 'sed -i s/1/2/ a/f.go', 'b/f_test.go': 'sed -i s/1/2/ b/f.go' },
  },
};

test.each(Object.keys(TOOLS))('fix reads the real %s', TIMEOUT, async (name) => {
  const { packages, setup, command, files, edits } = TOOLS[name];
  const script = shellModel(({ firstPrompt }) => edits[fileIn(firstPrompt)]);
  const { run, flags, env, cwd, shell } = await realProject(packages, files, script);
  if (setup) execSync(setup, { cwd });
  const { status, json, stderr } = await run(['fix', command, '--merge', 'out', '--rounds', '1', '--json', ...flags], {
    env,
  });
  expect([status, ...json.map(({ label }) => label).sort()], stderr).toEqual([0, ...Object.keys(edits)]);
  expect(stderr).toContain('2 problems fixed, in 1 pass');
  shell(`git switch out && ${command}`);
});
