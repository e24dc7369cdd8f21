import { expect, onTestFinished, test, vi } from 'vitest';
import { Processes } from '../../../src/process/processes.js';
import { confine } from '../../../src/workspace/sandbox/confine.js';
import { confineOnMacOS } from '../../../src/workspace/sandbox/macos.js';
import { runTrial } from '../../../src/workspace/sandbox/proof.js';

vi.mock('../../../src/workspace/network/listening.js', async (real) =>
  process.platform === 'darwin' ? real() : { listeningPorts: async () => [] },
);

const confineHere = process.platform === 'darwin' ? confineOnMacOS : confine;

function processes() {
  const made = new Processes();
  onTestFinished(() => made.close());
  return made;
}

test("this system's own sandbox passes the whole trial", async () => {
  expect(await runTrial(confineHere, processes())).toEqual({});
});

test('the trial finds each thing that an unconfined command gets away with', async () => {
  expect((await runTrial(async (options) => options, processes())).fault).toBe(
    'in a trial, a confined command wrote outside its folder, wrote a locked file, read a secret, read outside its folder, made a connection',
  );
});

test('the trial does not take a command that cannot start for a confined one', async () => {
  const broken = async (options) => ({ ...options, args: ['-c', 'echo no sandbox >&2'] });
  expect((await runTrial(broken, processes())).fault).toContain('could not work in its folder (no sandbox)');
});

test('the trial names each thing that a confined command could not do, with its error', async () => {
  const breaks = 'export TMPDIR=/nowhere; git() { echo broken; false; }; export -f git\n';
  const lacking = (options, confinement) =>
    confineHere({ ...options, args: ['-c', breaks + options.args.at(-1)] }, confinement);
  expect(await runTrial(lacking, processes())).toEqual({
    lack: expect.stringMatching(
      /could not listen on a Unix socket \(listen .*\), nor make a temporary file \(mktemp: .*\), nor run git \(broken\)\.$/,
    ),
  });
});

test.skipIf(process.platform === 'darwin')('where the trial fails, no command is run', async () => {
  const { confineCommand } = await import('../../../src/workspace/sandbox/commands.js');
  const confinement = { sandbox: 'workspace-write', rules: {}, processes: processes() } as never;
  const real = process.platform;
  Object.defineProperty(process, 'platform', { value: 'darwin' });
  onTestFinished(() => void Object.defineProperty(process, 'platform', { value: real }));
  await expect(confineCommand({ command: 'bash', cwd: '/', env: {} }, confinement)).rejects.toThrow(
    /cannot be confined here: .*could not work.*sandbox-exec/,
  );
});
