import { execFile } from 'node:child_process';
import { dirname } from 'node:path';
import { expect, it } from 'vitest';
import { scene } from '../frontends/cli/support.js';
import { CLI } from '../support/cli.js';

function withFileLimit(limit, args, { cwd, home }) {
  const env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: home };
  return new Promise((resolve) =>
    execFile(
      'bash',
      ['-c', `ulimit -n ${limit}; exec node "$@"`, '-', ...args],
      { cwd, env },
      (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr }),
    ),
  );
}

it('a run with too few file descriptors is refused in one line', async () => {
  const project = await scene();
  expect(await withFileLimit(32, [CLI, 'run', '--prompt', 'x', ...project.flags], project)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^offshoot: .*file descriptors.*ulimit -n.*\n$/),
  });
});

it.each([
  ['the store opens', ''],
  ['a host starts', 'await runtime.submit([]);'],
])('a program that has used up its file descriptors before %s is told so, and lives', async (_, before) => {
  const project = await scene();
  const program = `
    import { closeSync, openSync } from 'node:fs';
    import { createRuntime } from '${new URL('../../dist/src/index.js', import.meta.url)}';
    const runtime = await createRuntime({ models: { default: { baseUrl: '${project.model.url}', model: 'mock' } } });
    runtime.plan({ prompt: 'x' });
    ${before}
    const start = () => runtime.start('spawn', { prompt: 'x' }).then(({ result }) => result);
    const hoard = [];
    try { for (;;) hoard.push(openSync('/dev/null')); } catch {}
    for (const descriptor of hoard.splice(-2)) closeSync(descriptor);
    const said = await start().then(({ diagnostic }) => diagnostic, ({ message }) => message);
    for (const descriptor of hoard) closeSync(descriptor);
    console.log(JSON.stringify([said, (await start()).stopReason]));
    await runtime.close();`;
  const { status, stdout, stderr } = await withFileLimit(200, [project.write('program.mjs', program)], project);
  expect(status, stderr).toBe(0);
  expect(JSON.parse(stdout)).toEqual([expect.stringContaining('no file descriptors left'), 'completed']);
});
