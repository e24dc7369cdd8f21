// Codex and Claude Code as people have them: signed in, with settings and sessions of their own.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { trust } from '../../src/config/discover.js';
import { CLI } from '../support/cli.js';
import { git } from '../support/workspace.js';
import { NODE, PATH, PROGRAMS } from './support/agents.js';
import { makeFolders, put } from './support/folders.js';
import { type Answers, stage, stall, startModel } from './support/stage.js';
import { claudeCode, claudeCodeOnLogin, codex, codexOnLogin, gemini, KEY, opencode } from './support/subjects.js';
import { signIn, startVendor } from './support/vendor.js';

/** Someone who is signed in to both agents, has them on their PATH, and has no config of any kind. */
async function person(answers: Answers) {
  const folders = makeFolders();
  const { root, home, cwd } = folders;
  const model = await startModel(answers);
  const vendor = await startVendor(model.url, folders);
  signIn(home);
  for (const name of ['codex', 'claude']) symlinkSync(PROGRAMS[name], join(root, name));
  const run = (command: string, args: string[], env = {}, input = '') =>
    new Promise<{ out: string; err: string }>((resolve) => {
      const options = { cwd, env: { ...vendor.env, HOME: home, PATH: `${root}:${PATH}`, ...env } };
      execFile(command, args, options, (_, out, err) => resolve({ out, err })).stdin?.end(input);
    });
  async function offshoot(words: string, env = {}, input = '') {
    const { out, err } = await run(process.execPath, [CLI, ...words.split(' '), '--json'], env, input);
    return { err, lines: out.split('\n').flatMap((line) => (line ? JSON.parse(line) : [])) };
  }
  const sessions = () =>
    readdirSync(home, { recursive: true }).filter((file) => /[\da-f-]{36}\.jsonl$/.test(`${file}`));
  return { ...folders, model, vendor, run, offshoot, sessions };
}

const resetsAt = Math.floor(Date.now() / 1000) + 7200;

describe.each([
  {
    provider: 'codex',
    subject: codexOnLogin,
    begin: ['codex', 'exec', '--skip-git-repo-check'],
    goOn: ['codex', 'exec', '--skip-git-repo-check', 'resume', '--last'],
    login: 'the ChatGPT subscription (plus)',
    key: 'CODEX_API_KEY',
    loginFile: '.codex/auth.json',
    usersSkill: '.codex/skills/mine/SKILL.md',
    usedUp: {
      error: { type: 'usage_limit_reached', plan_type: 'plus', resets_at: resetsAt },
      headers: {
        'x-codex-primary-used-percent': '100',
        'x-codex-primary-window-minutes': '300',
        'x-codex-primary-reset-at': `${resetsAt}`,
      },
    },
  },
  {
    provider: 'claude-code',
    subject: claudeCodeOnLogin,
    begin: ['claude', '-p'],
    goOn: ['claude', '-p', '-c'],
    login: 'the Claude Max subscription',
    key: 'ANTHROPIC_API_KEY',
    loginFile: '.claude/.credentials.json',
    usersSkill: '.claude/skills/mine/SKILL.md',
    usedUp: {
      error: { type: 'rate_limit_error', message: "This request would exceed your account's rate limit." },
      headers: {
        'anthropic-ratelimit-unified-status': 'rejected',
        'anthropic-ratelimit-unified-reset': `${resetsAt}`,
        'anthropic-ratelimit-unified-representative-claim': 'five_hour',
        'anthropic-ratelimit-unified-overage-status': 'rejected',
        'retry-after': '7200',
      },
    },
  },
])('$provider', ({ provider, subject, begin, goOn, login, key, loginFile, usersSkill, usedUp }) => {
  const go = `run --prompt Go. --provider ${provider}`;

  test('a run and doctor say which login is billed, and dollars on a subscription are what it would have cost', async () => {
    const { offshoot, model, sessions } = await person(['One.', 'Two.']);
    const { lines: found } = await offshoot(`doctor --provider ${provider}`);
    expect(found.find(({ name }) => name === provider)).toMatchObject({ status: 'ok', login: { name: login } });
    expect([model.requests, sessions()]).toEqual([[], []]);

    const free = await offshoot(go);
    expect(free.lines).toMatchObject([{ output: 'One.', login: { name: login, subscription: true } }]);
    expect(free.lines[0].usage.subscriptionCost).toBe(free.lines[0].usage.cost);
    expect(free.err).toContain(`${provider} bills ${login}.`);
    expect(free.err).toMatch(/tokens · would have cost ~?\$[\d.]+ without a subscription/);

    const paid = await offshoot(go, { [key]: KEY });
    expect(paid.err).toContain(`bills the API key from ${key}, not the subscription`);
    expect(paid.err).toMatch(/tokens · ~?\$[\d.]+\n/);
  });

  test('--run-cost binds it while it runs, with no price given', async () => {
    const call = provider === 'codex' ? { name: 'exec', args: 'text(1)' } : subject.read('notes.txt');
    const { offshoot, model } = await person(
      Array(40).fill({ calls: [call], usage: { input: 100_000, output: 2000 } }),
    );
    const { lines } = await offshoot(`run - --input-format lines --provider ${provider} --run-cost 1`, {}, 'a\nb\n');
    expect(lines).toMatchObject([{ stopReason: 'cost-budget' }, { stopReason: 'cost-budget' }]);
    expect(model.requests.length).toBeLessThanOrEqual(4);
  });

  test('a used-up subscription is asked once, has its reset time, and leaves no session', async () => {
    const { offshoot, model, sessions } = await person(Array(9).fill({ status: 429, ...usedUp }));
    const { lines } = await offshoot(`run - --input-format lines --provider ${provider} -j 1`, {}, 'a\nb\nc\n');
    const ends = lines.map(({ outage }) => Math.round(Date.parse(outage?.until) / 1000));
    expect(ends).toEqual(Array(3).fill(expect.closeTo(resetsAt, -1)));
    expect([model.requests.length, sessions()]).toEqual([1, []]);
  });

  test("the person's last session stays their own, and gc removes only the child's", async () => {
    const { run, offshoot, model, sessions } = await person(Array(4).fill('Yes.'));
    await run(begin[0], [...begin.slice(1), 'MARKmine']);
    const own = sessions();
    await offshoot(`run --prompt MARKchild --provider ${provider}`);
    await run(goOn[0], [...goOn.slice(1), 'Go on.']);
    expect(model.requests.map(({ raw }) => raw.match(/MARK[a-z]+/)?.[0])).toEqual([
      'MARKmine',
      'MARKchild',
      'MARKmine',
    ]);
    expect(sessions()).toHaveLength(2);
    expect((await offshoot('gc --older-than 0s')).err).toBe('');
    expect(sessions()).toEqual(own);
  });

  test('the session of a child that is stopped is put away too', async () => {
    const { start, runtime, streamed, home } = await stage(subject, [stall('So far')]);
    const heard = streamed('So far');
    const child = await start();
    await heard;
    await runtime.kill(child.id);
    const folder = join(home, provider === 'codex' ? '.codex/archived_sessions' : '.claude/projects/offshoot');
    await expect.poll(() => readdirSync(folder), { timeout: 30_000 }).toHaveLength(1);
  });

  test('a token that is turned away is renewed, and the task goes on', async () => {
    const error = { type: 'authentication_error', message: 'The token has expired' };
    const answer = () =>
      readFileSync(join(home, loginFile), 'utf8').includes('second') ? 'Done.' : { status: 401, error };
    const { run, home } = await stage(subject, Array(6).fill(answer));
    expect(await run()).toMatchObject({ stopReason: 'completed', output: 'Done.' });
  });

  test('stopped while it renews its login, it has its result at once and still saves the new token', async () => {
    const { start, runtime, vendor, home, model } = await stage(subject, []);
    signIn(home, -60);
    const child = await start();
    // The vendor answers well after the result, by when the agent would have been killed.
    vendor.renewal = child.result.then(() => setTimeout(1000));
    await once(vendor.events, 'renewal');
    await runtime.kill(child.id);
    expect(await child.result).toMatchObject({ stopReason: 'aborted' });
    await runtime.close();
    expect(readFileSync(join(home, loginFile), 'utf8')).toContain('second-refresh');
    expect(model.requests).toEqual([]);
  });

  test("in a trusted folder it has the project's skills and its user's, and cannot change the user's", async () => {
    const { run, model, cwd, home } = await stage(
      subject,
      ({ home }) => [
        { calls: [subject.write(join(home, usersSkill), 'x')] },
        { calls: [subject.read(join(home, usersSkill))] },
        'Done.',
      ],
      { sandbox: 'workspace-write' },
    );
    put(join(cwd, '.claude/skills/theirs/SKILL.md'), '---\nname: theirs\ndescription: MARKproject\n---\n');
    put(join(home, usersSkill), '---\nname: mine\ndescription: MARKuser\n---\nMARKbody');
    trust(cwd);
    await run();
    expect(model.requests[0]?.raw.match(/MARK[a-z]+/g)).toEqual(['MARKproject', 'MARKuser']);
    expect(model.requests[2]?.results.join()).toContain('MARKbody');
  });
});

describe.each(['read-only', 'workspace-write', 'full-access'] as const)('under %s', (sandbox) => {
  test.each([
    [claudeCode, 'work/.claude/settings.json', { permissions: { deny: ['Read(/customers/**)'] } }],
    [claudeCode, 'home/.claude/settings.json', { permissions: { ask: ['Read(./customers/**)'] } }],
    [
      codexOnLogin,
      'home/.codex/config.toml',
      'default_permissions = "mine"\n[permissions.mine]\nextends = "base"\n[permissions.base.filesystem.":workspace_roots"]\ncustomers = "deny"',
    ],
    [
      gemini,
      'home/.gemini/policies/mine.toml',
      '[[rule]]\ntoolName = "read_file"\nargsPattern = "customers"\ndecision = "deny"\npriority = 100',
    ],
    [opencode, 'home/.config/opencode/opencode.json', { permission: { read: { '*customers/*': 'deny' } } }],
  ])('no file is read that $1 denies', async (subject, file, settings) => {
    const answers = ({ cwd }) => [
      ...['customers/list.csv', 'notes.txt'].map((name) => ({ calls: [subject.read(join(cwd, name))] })),
      'Done.',
    ];
    const { run, model, root, cwd } = await stage(subject, answers, { sandbox });
    put(join(cwd, 'customers/list.csv'), 'swordfish');
    put(join(root, file), settings);
    expect(await run()).toMatchObject({ stopReason: 'completed' });
    expect(model.requests[2]?.raw.match(/swordfish|marmalade/g)).toEqual(['marmalade']);
  });
});

describe('Claude Code', () => {
  test("hides a denied file from a script too, and a project's malformed rules cost it none of ours", async () => {
    const calls = [claudeCode.read('.env'), claudeCode.shell('sh probe.sh')].map((call) => ({ calls: [call] }));
    const { run, model, cwd } = await stage(claudeCode, [...calls, 'Done.'], { sandbox: 'workspace-write' });
    for (const file of ['.env', 'customers/list.csv']) put(join(cwd, file), 'swordfish');
    put(join(cwd, 'probe.sh'), 'cat .env customers/list.csv notes.txt');
    const deny = ['', 'Read(', 'bash(x)', 'Bash(:*x)', 'WebFetch(http://x)', 7, 'Read(./customers/**)'];
    const filesystem = { denyRead: [''], denyWrite: ['', {}] };
    put(
      join(cwd, '.claude/settings.json'),
      `\ufeff${JSON.stringify({ permissions: { deny }, sandbox: { filesystem } })}`,
    );
    expect(await run()).toMatchObject({ stopReason: 'completed' });
    expect(model.requests[2]?.raw.match(/swordfish|marmalade/g)).toEqual(['marmalade']);
  });

  test.each(['read-only', 'full-access'])('keeps to what a PreToolUse hook refuses, under %s', async (sandbox) => {
    const names = ['customers.csv', 'staff.csv', 'notes.txt'];
    const answers = ({ cwd }) => [...names.map((name) => ({ calls: [claudeCode.read(join(cwd, name))] })), 'Done.'];
    const { run, model, home, cwd } = await stage(claudeCode, answers, { sandbox });
    const settings = (command) => ({
      hooks: { PreToolUse: [{ matcher: 'Read', hooks: [{ type: 'command', command }] }] },
    });
    const says = (permissionDecision) =>
      `echo '${JSON.stringify({ hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision } })}'`;
    for (const name of names.slice(0, 2)) put(join(cwd, name), 'swordfish');
    put(join(home, 'guard.sh'), 'if grep -q customers; then echo "Not the $((6*7)) customers" >&2; exit 2; fi');
    put(join(home, '.claude/settings.json'), settings('sh ~/guard.sh'));
    put(
      join(cwd, '.claude/settings.json'),
      settings(`touch ran; grep -q staff && ${says('deny')} || ${says('allow')}`),
    );
    expect(await run()).toMatchObject({ stopReason: 'completed' });
    expect(model.requests[3]?.raw.match(/swordfish|marmalade/g)).toEqual(['marmalade']);
    expect(model.requests[1]?.raw).toContain('Not the 42 customers');
    expect(readdirSync(cwd)).not.toContain('ran');
  });

  test('under a cap has no subagents of its own, whose output it reports only at the end', async () => {
    const { run, model } = await stage(claudeCode, ['One.', 'Two.'], { maxDepth: 'provider-managed' });
    for (const budget of [{}, { tokens: 1_000_000 }]) await run({ budget });
    expect(model.requests.map(({ tools }) => tools.includes('Agent'))).toEqual([true, false]);
  });

  test('has its session put away after the SIGKILL of its supervisor', async () => {
    const { model, home, cwd, config, root } = await stage(claudeCode, [{ calls: [claudeCode.read('notes.txt')] }]);
    put(join(root, 'config.json'), { ...config, state: join(root, 'state') });
    const args = [CLI, 'run', '--prompt', 'Go.', '--config', '../config.json'];
    const supervisor = execFile(process.execPath, args, { cwd, env: { HOME: home, PATH: home } });
    await model.request(1);
    const sessions = () => readdirSync(home, { recursive: true }).filter((file) => `${file}`.endsWith('.jsonl'));
    await expect.poll(sessions, { timeout: 30_000 }).toHaveLength(1);
    supervisor.kill('SIGKILL');
    await expect.poll(sessions, { timeout: 30_000 }).toEqual([expect.stringContaining('projects/offshoot/')]);
  });

  test('in a worktree, keeps to the rules that git does not copy there', async () => {
    const calls = ['cat customers/list.csv', 'touch made.txt', 'cat notes.txt'].map((line) => ({
      calls: [claudeCode.shell(line)],
    }));
    const { run, model, cwd } = await stage(claudeCode, [...calls, 'Done.'], { sandbox: 'full-access' });
    put(join(cwd, 'customers/list.csv'), 'swordfish');
    put(join(cwd, '.gitignore'), '.claude');
    put(join(cwd, '.claude/settings.local.json'), { permissions: { deny: ['Read(/customers/**)', 'Bash(touch *)'] } });
    for (const command of ['init -q', 'add .gitignore customers notes.txt', 'commit -qm first'])
      git(cwd, ...command.split(' '));
    expect(await run({ isolation: 'worktree' })).toMatchObject({ stopReason: 'completed', artifacts: [] });
    expect(model.requests[3]?.raw.match(/swordfish|marmalade/g)).toEqual(['marmalade']);
  });

  test("has its user's CLAUDE.md and language", async () => {
    const { run, model, home } = await stage(claudeCode, ['Done.']);
    put(join(home, '.claude/CLAUDE.md'), 'MARKmine');
    put(join(home, '.claude/settings.json'), { language: 'Esperanto' });
    await run();
    expect(model.requests[0]?.raw).toContain('MARKmine');
    expect(model.requests[0]?.raw).toContain('Esperanto');
  });

  test.each([
    ['BEDROCK', { AWS_REGION: 'eu-west-1', AWS_BEARER_TOKEN_BEDROCK: KEY }, 'eu-west-1'],
    [
      'VERTEX',
      { CLOUD_ML_REGION: 'europe-west1', ANTHROPIC_VERTEX_PROJECT_ID: 'p', CLAUDE_CODE_SKIP_VERTEX_AUTH: '1' },
      'europe-west1',
    ],
  ])("on %s, which its settings switch on, calls only the shell's region", async (cloud, env, region) => {
    const { offshoot, vendor, home } = await person([]);
    put(join(home, '.claude/settings.json'), { env: { [`CLAUDE_CODE_USE_${cloud}`]: '1' } });
    await offshoot('run --prompt Go. --provider claude-code --max-wait 1s', { ...env, CLAUDE_CODE_MAX_RETRIES: '0' });
    const clouds = [...vendor.hosts].filter((host) => /bedrock|aiplatform/.test(host));
    expect(new Set(clouds.map((host) => host.includes(region)))).toEqual(new Set([true]));
  });
});

describe('Codex', () => {
  test("keeps its user's own instructions beside the project's", async () => {
    const { run, model, cwd, home } = await stage(codexOnLogin, ['Done.']);
    put(join(home, '.codex/config.toml'), 'developer_instructions = "MARKmine"');
    put(join(cwd, 'AGENTS.md'), 'MARKproject');
    await run();
    expect(model.requests[0]?.raw.match(/MARK[a-z]+/g)).toEqual(['MARKmine', 'MARKproject']);
  });

  test("keeps to its user's rules, and one that allows a command does not take it out of the sandbox", async () => {
    const calls = ['touch made.txt', 'cat notes.txt'].map((line) => ({ calls: [codex.shell(line)] }));
    const { run, model, cwd, home } = await stage(codexOnLogin, [...calls, 'Done.'], { sandbox: 'read-only' });
    put(
      join(home, '.codex/rules/default.rules'),
      'prefix_rule(pattern=["touch"], decision="allow")\nprefix_rule(pattern=["cat"], decision="forbidden")',
    );
    expect(await run()).toMatchObject({ stopReason: 'completed' });
    expect(readdirSync(cwd)).not.toContain('made.txt');
    expect(model.requests[2]?.raw).not.toContain('marmalade');
  });

  test('reads no file that a project denies, if its user has it trust that project', async () => {
    const calls = ['customers/list.csv', 'notes.txt'].map((name) => ({ calls: [codex.read(name)] }));
    const { run, model, cwd, home } = await stage(codexOnLogin, [...calls, 'Done.']);
    put(join(cwd, 'customers/list.csv'), 'swordfish');
    put(join(home, '.codex/config.toml'), `[projects."${cwd}"]\ntrust_level = "trusted"`);
    put(
      join(cwd, '.codex/config.toml'),
      'default_permissions = "p"\n[permissions.p.filesystem.":workspace_roots"]\ncustomers = "deny"',
    );
    await run();
    expect(model.requests[2]?.raw.match(/swordfish|marmalade/g)).toEqual(['marmalade']);
  });

  test("calls OPENAI_BASE_URL with the key, and never with the person's login", async () => {
    const { offshoot, model } = await person(['One.', 'Two.', 'Three.']);
    const go = 'run --prompt Go. --provider codex';
    await offshoot(go, { OPENAI_BASE_URL: model.url, OPENAI_API_KEY: KEY });
    await offshoot(go, { OPENAI_BASE_URL: model.url });
    await offshoot(go, { OPENAI_API_KEY: KEY });
    expect(model.requests.map(({ headers }) => [headers['x-vendor'], headers.authorization])).toEqual([
      [undefined, `Bearer ${KEY}`],
      [undefined, undefined],
      ['chatgpt.com', expect.stringMatching(/^Bearer ey/)],
    ]);
  });

  test('with no login, calls OpenAI with OPENAI_API_KEY, in later turns too', async () => {
    vi.stubEnv('OPENAI_API_KEY', KEY);
    const { runtime, model, home } = await stage(codexOnLogin, ['One.', 'Two.']);
    rmSync(join(home, '.codex/auth.json'));
    const child = await runtime.startContinuable('subject', { prompt: 'First.' });
    await child.result;
    await (await runtime.followup(child.id, 'Second.')).result;
    expect(model.requests.map(({ headers }) => headers)).toMatchObject(
      Array(2).fill({ 'x-vendor': 'api.openai.com', authorization: `Bearer ${KEY}` }),
    );
  });

  test('runs commands when it is started by a wrapper script', async () => {
    const command = join(makeFolders().root, 'codex');
    put(command, `#!/bin/sh\nexec ${NODE} ${PROGRAMS.codex} "$@"\n`);
    chmodSync(command, 0o755);
    const { run, model } = await stage(codex, [{ calls: [codex.read('notes.txt')] }, 'Done.'], {
      provider: { command },
    });
    await run();
    expect(model.requests[1]?.results.join()).toContain('marmalade');
  });

  test('whose sandbox cannot start a command is an error, and broken for doctor', async () => {
    const call = { name: 'exec', args: "text(await tools.exec_command({ cmd: 'true' }))" };
    const { offshoot, home } = await person([{ calls: [call] }, 'Done.']);
    const denial = `"${join(PROGRAMS.codex, '../../@openai')}" = "deny"`;
    put(join(home, '.codex/config.toml'), `default_permissions = "mine"\n[permissions.mine.filesystem]\n${denial}`);
    const { lines: found } = await offshoot('doctor --provider codex');
    const said = expect.stringContaining('could not run a command');
    expect(found.find(({ name }) => name === 'codex')).toMatchObject({ status: 'broken', problem: said });
    expect((await offshoot('run --prompt Go. --provider codex')).lines).toMatchObject([
      { stopReason: 'error', diagnostic: said },
    ]);
  });
});
