// The real agents as the user's own, each with Offshoot added by the line in the README.
import { execFile } from 'node:child_process';
import { chmodSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { CLI } from '../support/cli.js';
import { startMockModel } from '../support/mock-model.js';
import { PATH, PROGRAMS } from './support/agents.js';
import { makeFolders, put } from './support/folders.js';
import { claudeCode, codex } from './support/subjects.js';

/** Each part is known by a word in its prompt, calls its tool, and then answers with what that returned. */
async function machine(script: Record<string, { name: string; args: object } | undefined>) {
  const model = await startMockModel(({ raw, results }) => {
    const part = Object.keys(script).find((word) => raw.includes(`You are ${word}.`)) ?? 'nobody';
    const call = script[part];
    return call && results.length === 0 ? { calls: [call] } : `${part} says (${results.join()})`;
  });
  onTestFinished(() => model.close());
  const folders = makeFolders();
  const { root, home, cwd } = folders;
  const bin = join(root, 'bin');
  mkdirSync(bin);
  symlinkSync(PROGRAMS.codex, join(bin, 'codex'));
  symlinkSync(PROGRAMS.claude, join(bin, 'claude'));
  put(join(bin, 'offshoot'), `#!/bin/sh\nexec ${process.execPath} ${CLI} "$@"\n`);
  chmodSync(join(bin, 'offshoot'), 0o755);
  const logins = [codex, claudeCode].map((subject) => subject.provider(model.url, folders).env);
  const env = { ...logins[0], ...logins[1], PATH: `${bin}:${PATH}`, HOME: home };

  async function sh(line: string) {
    const running = promisify(execFile)('/bin/sh', ['-c', line], { cwd, env });
    running.child.stdin?.end();
    return (await running).stdout;
  }
  const tree = async () =>
    (await sh('offshoot list --json'))
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
      .map(({ depth, label, provider, stopReason }) => `${depth} ${label} on ${provider}: ${stopReason}`);
  return { ...folders, model, logins, sh, tree };
}

const task = (name: string, more = {}) => ({ description: name, prompt: `You are ${name}.`, ...more });

test('Claude Code fans out to Codex children, one of which has a spawn child, at concurrency 1', async () => {
  const { sh, tree, home, model } = await machine({
    lead: {
      name: 'mcp__offshoot__fan_out',
      args: { tasks: ['ada', 'bo'].map((name) => task(name, { provider: 'codex' })) },
    },
    ada: { name: 'subagent', args: task('cy', { provider: 'spawn' }) },
    bo: undefined,
    cy: { name: 'read_file', args: { path: 'notes.txt' } },
  });
  const models = { default: { model: 'mock', baseUrl: model.url } };
  put(join(home, '.config/offshoot/offshoot.yaml'), { models, delegate: true, concurrency: 1 });
  await sh('claude mcp add --scope user offshoot -- offshoot mcp');
  // The children find Offshoot in their user's own settings too.
  await sh('codex mcp add offshoot -- offshoot mcp');

  const answer = await sh("claude -p 'You are lead.' --allowedTools mcp__offshoot");
  expect(answer).toMatch(/lead says.*ada says.*cy says.*the word is marmalade.*bo says/s);
  expect(await tree()).toEqual([
    '0 mcp on client: null',
    '1 ada on codex: completed',
    '2 cy on spawn: completed',
    '1 bo on codex: completed',
  ]);
  const childrens = model.requests.filter(({ api }) => api === 'responses');
  expect(childrens.filter(({ raw }) => raw.includes('mcp__offshoot'))).toEqual([]);
});

test('Codex, with no config for Offshoot, fans out to Codex and Claude Code on their own logins', async () => {
  const { sh, tree, home, logins } = await machine({
    lead: { name: 'mcp__offshoot.fan_out', args: { tasks: [task('ada'), task('bo', { provider: 'claude-code' })] } },
    ada: undefined,
    bo: undefined,
  });
  // Codex passes no key on to a server unless it is told to. Claude Code's login is in its own settings.
  put(join(home, '.claude/settings.json'), { env: { ...logins[1], PATH: undefined } });
  await sh('codex mcp add offshoot -- offshoot mcp');
  // Nobody is there to approve a call, and the first step must wait for the server to start.
  put(
    join(home, '.codex/config.toml'),
    'default_tools_approval_mode = "approve"\nrequired = true\nenv_vars = ["OPENAI_API_KEY"]\n',
    'a',
  );

  const answer = await sh("codex exec --skip-git-repo-check 'You are lead.'");
  expect(answer).toMatch(/lead says.*ada says.*bo says/s);
  expect((await tree()).slice(1)).toEqual(['1 ada on codex: completed', '1 bo on claude-code: completed']);
});
