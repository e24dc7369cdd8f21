import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { remedyOn } from '../../../src/workspace/sandbox/bubblewrap.js';
import { CLI, project } from '../../support/cli.js';

/** Runs Offshoot where the real bubblewrap can make no namespace. */
function blocked(...args: string[]) {
  const { cwd, home } = project({ 'tasks.csv': 'prompt,sandbox\na,workspace-write\nb,workspace-write\n' });
  const fence = ['--dev-bind', '/', '/', '--unshare-user', '--disable-userns', '--unshare-net'];
  const model = ['--model', 'mock', '--base-url', 'http://127.0.0.1:1'];
  const env = { HOME: home, PATH: '/usr/bin:/bin' };
  return spawnSync('bwrap', [...fence, process.execPath, CLI, ...args, ...model], { cwd, env, encoding: 'utf8' });
}

const REAL_ERROR = /bubblewrap is installed but blocked \(bwrap: .*namespace.*\)\. \w/;

test('a run that asks for workspace-write is told at its start, with the real error', () => {
  const run = (...flags: string[]) => blocked('run', '--prompt', 'Go.', '--dry-run', ...flags).stderr;
  const [first] = run('--sandbox', 'workspace-write').split('\n');
  expect(first).toContain('children get no bash tool');
  expect(first).toMatch(REAL_ERROR);
  expect(run()).not.toContain('bubblewrap');
});

test('it is told once if only its tasks ask for workspace-write', () => {
  const { stderr } = blocked('run', 'tasks.csv', '--sandbox', 'full-access', '--dry-run');
  expect(stderr.match(/children get no bash tool/g)).toHaveLength(1);
});

test('doctor gives that error, and does not advise installing what is there', () => {
  const { stdout } = blocked('doctor', '--sandbox', 'workspace-write');
  expect(stdout).toMatch(REAL_ERROR);
  expect(stdout).not.toContain('apt install bubblewrap');
});

test('the remedy suits the machine', () => {
  expect(remedyOn({ isContainer: true, isRestrictedByAppArmor: true })).toContain('--security-opt seccomp=unconfined');
  expect(remedyOn({ isContainer: false, isRestrictedByAppArmor: true })).toContain(
    'apparmor_restrict_unprivileged_userns=0',
  );
  expect(remedyOn({ isContainer: false, isRestrictedByAppArmor: false })).toContain('user.max_user_namespaces');
});
