import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CLI } from '../support/cli.js';
import { childrenOf, isAlive, processesWith } from '../support/processes.js';
import { makeFolders, put } from './support/folders.js';
import { open, startModel } from './support/stage.js';
import { EXTERNAL } from './support/subjects.js';

const treeOf = (pid: number): number[] => childrenOf(pid).flatMap((child) => [child, ...treeOf(child)]);
const eventually = <T>(look: () => T | Promise<T>) => expect.poll(look, { timeout: 200_000 });

test.each(EXTERNAL)(
  "after the supervisor's SIGKILL nothing of $name is left, and resume finishes the task",
  async (subject) => {
    const folders = makeFolders();
    const seconds = `302.${process.pid}`;
    const shell = subject.shell(`(env -i setsid sleep ${seconds} &); sleep ${seconds}`);
    const model = await startModel([{ text: 'Waiting.', calls: [shell] }, 'Finished.']);
    const { cwd, home, root } = folders;
    const providers = { agent: subject.provider(model.url, folders) };
    const config = { cwd, providers, defaultProvider: 'agent', sandbox: 'full-access' as const };
    put(join(root, 'config.json'), config);

    const args = [CLI, 'run', '--prompt', 'Wait a while.', '--config', '../config.json'];
    const supervisor = spawn(process.execPath, args, { cwd, env: { HOME: home, PATH: home }, stdio: 'ignore' });
    onTestFinished(() => void supervisor.kill('SIGKILL'));
    await eventually(() => processesWith(`sleep\0${seconds}`)).toHaveLength(2);
    const started = [...treeOf(supervisor.pid as number), ...processesWith(seconds)];
    supervisor.kill('SIGKILL');
    await once(supervisor, 'exit');
    await eventually(() => started.filter(isAlive)).toEqual([]);

    const results = [];
    for await (const result of (await open(config)).resume()) results.push(result);
    expect(results).toMatchObject([{ stopReason: 'completed', diagnostic: null, output: 'Finished.' }]);
    expect(model.requests).toHaveLength(2);
  },
);
