import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { resolveConfig } from '../../src/config/resolve.js';
import type { ConfigInput } from '../../src/config/schema.js';
import type { Sandbox } from '../../src/contract/policy.js';
import { Processes } from '../../src/process/processes.js';
import { openWorkspace } from '../../src/workspace/workspace.js';
import { runFileTool } from '../../workers/tools/index.js';

type Files = Record<string, string | Buffer>;

export const PRIVATE_KEY = `-----BEGIN ${'PRIVATE'} KEY-----\n${'SECRET'.repeat(11)}\n-----END PRIVATE KEY-----\n`;

export function write(folder: string, files: Files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

/** A project with a folder of its own around it, so that `..` is the test's too. */
export function project(files: Files = {}) {
  const outer = realpathSync(mkdtempSync(join(tmpdir(), 'offshoot-test-')));
  onTestFinished(() => rmSync(outer, { recursive: true, force: true }));
  const cwd = join(outer, 'project');
  mkdirSync(cwd);
  write(cwd, files);
  return cwd;
}

export const git = (cwd: string, ...args: string[]) =>
  execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@localhost', ...args], {
    cwd,
    env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_OPTIONAL_LOCKS: '0' },
    encoding: 'utf8',
    stdio: 'pipe',
  }).trimEnd();

export function repository(files: Files) {
  const cwd = project(files);
  git(cwd, 'init', '-b', 'main');
  git(cwd, 'add', '-A');
  git(cwd, 'commit', '-m', 'First');
  return cwd;
}

export async function open(cwd: string, settings: ConfigInput = {}) {
  const processes = new Processes();
  onTestFinished(() => processes.close());
  const told: string[] = [];
  const workspace = await openWorkspace(resolveConfig({ cwd, ...settings }), processes, (note) => told.push(note));
  onTestFinished(() => workspace.close());

  const sandbox: Sandbox = settings.sandbox ?? 'workspace-write';
  const changed: string[] = [];
  const call = (name: string, args: object, context = {}) =>
    workspace.call(
      { type: 'tool-call', id: '1', name, arguments: JSON.stringify(args) },
      { cwd, sandbox, env: {}, signal: new AbortController().signal, ...context },
    );
  return {
    workspace,
    processes,
    changed,
    told,
    call,
    bash: (command: string, context = {}) => call('bash', { command }, context),
    tool: (name: string, args: Record<string, unknown>, scope = {}) =>
      runFileTool(name, args, {
        cwd,
        sandbox,
        rules: workspace.rules,
        changed: (path) => changed.push(path),
        stop: new AbortController(),
        ...scope,
      }),
  };
}
