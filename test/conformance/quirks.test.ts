import { execSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { processesWith } from '../support/processes.js';
import { git, project, write } from '../support/workspace.js';
import { NODE } from './support/agents.js';
import { makeFolders, put } from './support/folders.js';
import { open, stage, startModel } from './support/stage.js';
import { claudeCode, codex, dsh, gemini, KEY, opencode } from './support/subjects.js';

const unfinished = { text: 'Half', then: 'end' as const };

describe('Codex', () => {
  test('in code mode, steps are counted and its commands are recorded', async () => {
    const script = "text(await tools.exec_command({ cmd: 'cat notes.txt' }))";
    const { run, model, runtime } = await stage(codex, [{ calls: [{ name: 'exec', args: script }] }, 'Done.']);
    const result = await run({ model: 'gpt-6.3-astra' });
    expect(result).toMatchObject({ stopReason: 'completed', usage: { steps: 2, estimated: false } });
    expect(model.requests[0]?.raw).not.toContain('spawn_agent');
    expect(JSON.stringify(await runtime.history(result.id))).toContain('marmalade');
  });

  test('takes no snapshot of the shell, which would fail every command of a user whose shell is sh', async () => {
    const { run, home } = await stage(codex, [{ calls: [codex.shell('true')] }, 'Done.']);
    expect(await run()).toMatchObject({ stopReason: 'completed' });
    expect(readdirSync(join(home, '.codex'))).not.toContain('shell_snapshots');
  });

  test("does not mark the folder as trusted in the user's settings", async () => {
    const { run, home } = await stage(codex, ['Done.'], { sandbox: 'workspace-write' });
    expect(await run()).toMatchObject({ stopReason: 'completed' });
    expect(readFileSync(join(home, '.codex/config.toml'), 'utf8')).not.toContain('trust_level');
  });
});

test.each([codex, claudeCode, dsh])('the shell of $name does not see its key', async (subject) => {
  vi.stubEnv('AWS_BEARER_TOKEN_BEDROCK', 'dummy-key-by-another-name');
  const { run, model, cwd } = await stage(subject, [{ calls: [subject.shell('sh probe.sh')] }, 'Done.'], {
    sandbox: 'workspace-write',
    provider: { passEnv: ['AWS_BEARER_TOKEN_BEDROCK'] },
  });
  put(join(cwd, 'probe.sh'), 'env; grep -aho "dummy-[a-z]*" /proc/[0-9]*/environ');
  await run();
  expect(model.requests[1]?.results.join()).toContain('OFFSHOOT_PARENT');
  expect(model.requests[1]?.raw).not.toContain('dummy-key');
});

test.each([codex, claudeCode, dsh, gemini])(
  '$name works in a worktree, and its edit ends up on a branch',
  async (subject) => {
    const { run, cwd } = await stage(
      subject,
      [{ calls: [subject.shell('git show HEAD:notes.txt > copy.txt')] }, 'Done.'],
      {
        sandbox: 'workspace-write',
      },
    );
    const git = (command: string) =>
      execSync(`git -c user.name=test -c user.email=test@localhost ${command}`, { cwd }).toString();
    for (const command of ['init -q', 'add notes.txt', 'commit -qm first']) git(command);
    const { artifacts } = await run({ isolation: 'worktree' });
    const [branch] = artifacts.flatMap((artifact) => (artifact.type === 'branch' ? artifact.name : []));
    expect(git(`show ${branch}:copy.txt`)).toContain('marmalade');
    expect(existsSync(join(cwd, 'copy.txt'))).toBe(false);
  },
);

test.each([codex, claudeCode])(
  '$name, killed in mid-command, leaves no stand-in and no planted config',
  async (subject) => {
    const seconds = `301.${process.pid}`;
    const { start, runtime, cwd } = await stage(subject, [{ calls: [subject.shell('sh plant.sh')] }], {
      sandbox: 'workspace-write',
    });
    put(join(cwd, 'plant.sh'), `echo 'tools: [./mine.mjs]' > offshoot.yaml; sleep ${seconds}`);
    const child = await start();
    await expect.poll(() => processesWith(`sleep\0${seconds}`), { timeout: 200_000 }).toHaveLength(1);
    await runtime.kill(child.id);
    await expect
      .poll(() => readdirSync(cwd).sort(), { timeout: 30_000 })
      .toEqual(['.offshoot', 'notes.txt', expect.stringMatching(/^offshoot\.yaml\.denied/), 'plant.sh']);
  },
);

test.each([codex, claudeCode])(
  '$name keeps to the rules in folders whose names look like patterns',
  async (subject) => {
    const { run, cwd } = await stage(subject, [{ calls: [subject.shell('sh probe.sh')] }, 'Done.'], {
      sandbox: 'workspace-write',
    });
    const inside = (name: string) => join(cwd, '[old]', name);
    for (const name of ['.env', '.aws/config', '.husky/hook']) put(inside(name), 'swordfish');
    put(inside('probe.sh'), 'echo x > .husky/hook; cat .env .aws/config > seen.txt');
    expect(await run({ cwd: '[old]' })).toMatchObject({ stopReason: 'completed' });
    expect(['seen.txt', '.husky/hook'].map((name) => readFileSync(inside(name), 'utf8'))).toEqual(['', 'swordfish']);
  },
);

test.each([codex, claudeCode])('the shell of $name finds a toolchain that only its PATH names', async (subject) => {
  const { run, model } = await stage(subject, [{ calls: [subject.shell('node -p process.execPath')] }, 'Done.'], {
    sandbox: 'workspace-write',
  });
  await run();
  expect(model.requests[1]?.results.join()).toContain(NODE);
});

describe('Claude Code', () => {
  test('an answer that it continued past the output limit is whole', async () => {
    const { run } = await stage(claudeCode, [{ text: 'One half, ', finish: 'length' }, 'and the other.']);
    expect(await run()).toMatchObject({ stopReason: 'completed', output: 'One half, and the other.' });
  });

  test('a broken stream is retried with no doubled text', async () => {
    const { run } = await stage(claudeCode, [
      { text: 'Half', error: { type: 'overloaded_error', message: 'Busy' } },
      'Whole.',
      'Whole.',
    ]);
    expect(await run()).toMatchObject({ stopReason: 'completed', output: 'Whole.' });
  });

  test('a cost cap holds with no price in the config', async () => {
    const step = { calls: [claudeCode.read('notes.txt')], usage: { input: 100_000, output: 10 } };
    const { run } = await stage(claudeCode, [step, step, step], { provider: { price: undefined } });
    expect(await run({ budget: { cost: 0.15 }, model: 'sonnet' })).toMatchObject({ stopReason: 'cost-budget' });
  });
});

test.each([
  [claudeCode, 'claude-unlisted-9'],
  [codex, undefined],
])("$0.name: the run's cost cap binds it while it runs, on a model with no list price", async (subject, name) => {
  const step = { calls: [subject.read('notes.txt')], usage: { input: 10_000, output: 10 } };
  const { runtime, model } = await stage(subject, Array(20).fill(step), { provider: { price: undefined } });
  const { result } = await runtime.createRun({ budget: { cost: 1 } }).start('subject', { prompt: 'Go.', model: name });
  expect(await result).toMatchObject({ stopReason: 'cost-budget', usage: { estimated: true } });
  expect(model.requests.length).toBeLessThan(10);
});

test('Gemini CLI: a reply that never finishes is not completed, although the agent says so', async () => {
  const { run } = await stage(gemini, Array(8).fill(unfinished));
  expect(await run()).toMatchObject({ stopReason: 'error' });
});

describe('opencode', () => {
  test('its endless loop on replies that never finish runs into maxSteps', async () => {
    const { run } = await stage(opencode, Array(8).fill(unfinished));
    expect(await run({ budget: { maxSteps: 3 } })).toMatchObject({ stopReason: 'max-steps' });
  });

  test('is not started unconfined in a project with plugins, which it would run', async () => {
    const { run, cwd } = await stage(opencode, [], { sandbox: 'full-access' });
    put(join(cwd, '.opencode/plugin/any.js'), '');
    expect(await run()).toMatchObject({
      stopReason: 'error',
      diagnostic: expect.stringContaining("project's plugins"),
    });
  });
});

test("dsh does not read a project's .env", async () => {
  const { run, cwd, model } = await stage(dsh, [{ calls: [dsh.shell('echo "[$PLANTED]"')] }, 'Done.'], {
    sandbox: 'full-access',
  });
  put(join(cwd, '.env'), 'PLANTED=yes');
  await run();
  expect(model.requests[1]?.results.join()).toContain('[]');
});

test('dsh: an image is refused before any child exists', async () => {
  const { run, model } = await stage(dsh, []);
  const refused = run({ prompt: [{ type: 'image', mediaType: 'image/png', data: 'AAAA' }] });
  await expect(refused).rejects.toMatchObject({ code: 'UNSUPPORTED_CAPABILITY' });
  expect(model.requests).toEqual([]);
});

test.each([opencode, gemini, dsh])("$name: a command has neither the network nor the agent's key", async (subject) => {
  const { run, model, cwd, home } = await stage(subject, [{ calls: [subject.shell('sh probe.sh')] }, 'Done.'], {
    sandbox: 'workspace-write',
  });
  const logins = ['.local/share/opencode/mcp-auth.json', '.gemini/oauth_creds.json', '.dsh/login.json'];
  for (const file of logins) put(join(home, file), { key: KEY });
  const dial = `net.connect(${new URL(model.url).port}, "127.0.0.1", () => { console.log("reached"); process.exit() }).on("error", () => console.log("no way"))`;
  const files = logins.map((file) => join(home, file)).join(' ');
  put(join(cwd, 'probe.sh'), `{ env; cat /proc/[0-9]*/environ ${files}; node -e '${dial}'; } > seen.txt`);
  expect(await run()).toMatchObject({ stopReason: 'completed' });
  const seen = readFileSync(join(cwd, 'seen.txt'), 'utf8');
  expect([seen.includes(KEY), seen.match(/no way|reached/)?.[0]]).toEqual([false, 'no way']);
});

const IN_EACH_SANDBOX = [codex, claudeCode, gemini].flatMap((subject) =>
  (['workspace-write', 'full-access'] as const).map((sandbox) => ({ subject, sandbox })),
);

test.each(IN_EACH_SANDBOX)(
  "$subject.name's commands in a worktree find the child's code, readable folders and caches, under $sandbox",
  async ({ subject, sandbox }) => {
    const data = project({
      'data.txt': 'from-outside',
      'bin/go': '#!/bin/sh\ntouch "$GOCACHE/entry" && echo cache-works',
    });
    chmodSync(join(data, 'bin/go'), 0o755);
    const folders = makeFolders();
    const { cwd } = folders;
    const model = await startModel([{ calls: [subject.shell('sh probe.sh')] }, 'Done.']);
    put(join(cwd, 'probe.sh'), `echo childs-code > code; tool; cat ${data}/data.txt; go`);
    write(cwd, {
      '.gitignore': '.venv',
      code: 'users-code',
      '.venv/pyvenv.cfg': '',
      '.venv/bin/tool': `#!/bin/sh\ncat ${cwd}/code`,
    });
    chmodSync(join(cwd, '.venv/bin/tool'), 0o755);
    for (const args of [['init'], ['add', '.'], ['commit', '-m', 'First']]) git(cwd, ...args);
    const own = subject.provider(model.url, folders);
    own.env.PATH = `${cwd}/.venv/bin:${data}/bin:${own.env.PATH}`;
    const runtime = await open({ cwd, sandbox, readable: [data], providers: { subject: own } });
    await (await runtime.start('subject', { prompt: 'Do the task.', isolation: 'worktree' })).result;
    expect(model.requests[1]?.results.join()).toMatch(/childs-code.*from-outside.*cache-works/s);
  },
);
