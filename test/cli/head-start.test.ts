import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { project } from '../support/cli.js';
import { childrenOf, commandOf, isAlive } from '../support/processes.js';
import { eventually } from '../support/script.js';

it('starts a host before it reads the config, and leaves none if that is refused', async () => {
  const work = project();
  // Reading this blocks until it is written.
  execFileSync('mkfifo', ['config.yaml'], { cwd: work.cwd });
  const command = work.start(['run', '--prompt', 'go', '--config', 'config.yaml']);
  const started = () => childrenOf(command.process.pid);
  await eventually(() => expect(started().map(commandOf).join()).toContain('workers/host/main'));
  const processes = started();

  work.write('config.yaml', 'concurency: 2');
  expect(await command.done).toMatchObject({ status: 2, stderr: expect.stringContaining('concurrency') });
  expect(processes.filter(isAlive)).toEqual([]);
});
