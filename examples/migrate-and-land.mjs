// Migrates three files side by side, tests each edit, and lands them all on one branch. It makes a repository of its own,
// and a scripted provider stands in for the model: one of its edits is wrong, and two of them conflict.
import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createRuntime } from 'offshoot';

const cwd = mkdtempSync(join(tmpdir(), 'migration-'));
const identity = ['-c', 'user.name=Example', '-c', 'user.email=example@localhost'];
const git = (...args) => execFileSync('git', [...identity, ...args], { cwd, encoding: 'utf8', stdio: 'pipe' });
const files = { 'a.js': 'var a = 1;\n', 'b.js': 'var b = 2;\n', 'c.js': 'var c = 0;\nc++;\n' };
for (const [name, text] of Object.entries({ ...files, CHANGES: '' })) writeFileSync(join(cwd, name), text);
git('init');
git('add', '.');
git('commit', '-m', 'Before');

const runtime = await createRuntime({ cwd, sandbox: 'workspace-write' });
runtime.registerProvider({
  name: 'scripted',
  capabilities: {},
  inheritsParentContext: false,
  prepareContinuable() {},
  async start({ prompt, cwd, descriptor: { input: file } }) {
    const edit = (name, from, to) =>
      writeFileSync(join(cwd, name), readFileSync(join(cwd, name), 'utf8').replace(from, to));
    if (prompt.includes('These files conflict')) edit('CHANGES', /^[<=>]{7}.*\n/gm, '');
    else if (prompt.includes('Assignment to constant')) edit(file, 'const', 'let');
    else edit(file, 'var', 'const');
    if (prompt.startsWith('Replace') && file !== 'c.js') appendFileSync(join(cwd, 'CHANGES'), `${file} uses const\n`);
    return { output: 'Done.' };
  },
});

// From here on it is the same with a real model: leave out `provider`.
const tasks = Object.keys(files).map((file) => ({
  label: file,
  input: file,
  prompt: `Replace var in ${file}`,
  provider: 'scripted',
  isolation: 'worktree',
  check: 'node {}',
}));
const run = runtime.createRun();
for await (const { label, check, diagnostic } of run.fanOut(tasks))
  console.log(`${label}: ${diagnostic ?? `passed in round ${check.rounds}`}`);

const merges = await runtime.merge(run.id, { into: 'no-var', check: 'cat *.js | node' });
for (const { label, status, mender } of merges) console.log(`${label}: ${status}${mender ? ', once mended' : ''}`);
console.log(git('show', 'no-var:CHANGES'));
await runtime.close();
rmSync(cwd, { recursive: true });
