// These run on Linux, where the library enforces the same settings with bubblewrap.
import { dirname, resolve } from 'node:path';
import { rgPath } from '@vscode/ripgrep';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { Processes } from '../../../src/process/processes.js';
import { confineOnMacOS } from '../../../src/workspace/sandbox/macos.js';
import { faultOf } from '../../../src/workspace/sandbox/proof.js';

function processes() {
  const made = new Processes();
  onTestFinished(() => made.close());
  return made;
}

function pretend(platform: string) {
  const real = process.platform;
  Object.defineProperty(process, 'platform', { value: platform });
  onTestFinished(() => void Object.defineProperty(process, 'platform', { value: real }));
}

afterEach(() => vi.unstubAllEnvs());

test('the trial finds each thing that an unconfined command gets away with', async () => {
  expect(await faultOf(async (options) => options, processes())).toBe(
    'in a trial, a confined command wrote outside its folder, wrote a locked file, read a secret, read outside its folder, made a connection',
  );
});

test('the trial does not take a command that cannot start for a confined one', async () => {
  const broken = async (options) => ({ ...options, args: ['-c', 'echo no sandbox >&2'] });
  expect(await faultOf(broken, processes())).toContain('could not work in its folder (no sandbox)');
});

test('the settings that the library is given pass the trial', async () => {
  // On Linux it needs two programs. Folders on the PATH are readable.
  const helper = resolve(`node_modules/@anthropic-ai/sandbox-runtime/vendor/seccomp/${process.arch}`);
  vi.stubEnv('PATH', `${dirname(rgPath)}:${helper}:${process.env.PATH}`);
  expect(await faultOf(confineOnMacOS, processes())).toBeUndefined();
});

test('where the trial fails, no command is run', async () => {
  const { confineCommand } = await import('../../../src/workspace/sandbox/commands.js');
  const confinement = { sandbox: 'workspace-write', rules: {}, processes: processes() } as never;
  pretend('darwin');
  await expect(confineCommand({ command: 'bash', cwd: '/', env: {} }, confinement)).rejects.toThrow(
    /cannot be confined here: .*could not work.*sandbox-exec/,
  );
});
