import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { baseEnvironment, networkEnvironment } from '../../src/process/environment.js';
import { Processes } from '../../src/process/processes.js';
import { firstLine, isAlive } from '../support/processes.js';

const ESCAPE = `${import.meta.dirname}/fixtures/escape.sh`;
const processes = new Processes();
const sh = (script: string, more = {}) =>
  processes.start({ command: 'sh', args: ['-c', script], env: baseEnvironment(), ...more });

afterEach(async () => {
  vi.unstubAllEnvs();
  await processes.close();
});

describe('a supervised process', () => {
  test('gives its output, its status and the tail of its errors', async () => {
    const child = sh('echo out; head -c 20000000 /dev/zero >&2; echo last words >&2; exit 3');
    expect(await text(child.stdout)).toBe('out\n');
    expect(await child.exited).toEqual({ code: 3, signal: null });
    expect(child.errorTail()).toHaveLength(16_384);
    expect(child.errorTail()).toMatch(/last words\n$/);
  });

  test('is not held up by output that nobody reads', async () => {
    expect((await sh('head -c 50000000 /dev/zero').exited).code).toBe(0);
  });

  test('talks both ways over its channel', async () => {
    const { channel } = sh('read word <&3; echo "got $word" >&3', { channel: true });
    channel?.write('hello\n');
    expect(await firstLine(channel as never)).toBe('got hello');
  });

  test('can be written to after its death', async () => {
    const child = sh('exec <&- 3<&-; echo closed; sleep 300', { channel: true });
    await once(child.stdout, 'data');
    for (const pipe of [child.stdin, child.channel]) {
      expect(await new Promise((resolve) => pipe?.write('x', resolve))).toBeInstanceOf(Error);
    }
    await child.stop(0);
    expect(await new Promise((resolve) => child.stdin.write('x', resolve))).toBeInstanceOf(Error);
  });

  test.each([
    ['ENOENT', { command: 'offshoot-no-such-program' }],
    ['ENOENT', { cwd: '/offshoot/no/such/folder' }],
    ['EACCES', { command: ESCAPE }],
    ['E2BIG', { args: ['x'.repeat(3_000_000)] }],
  ])('says %s when it cannot be started', async (spawnError, options) => {
    const child = sh('true', { ...options, channel: true });
    child.stdin.write('x');
    child.channel?.write('x');
    expect(await child.stop(10)).toEqual({ code: null, signal: null, spawnError });
  });

  test('sees none of our keys', async () => {
    vi.stubEnv('OPENAI_API_KEY', 'secret');
    vi.stubEnv('https_proxy', 'http://127.0.0.1:1');
    expect(await text(sh('env').stdout)).not.toMatch(/secret|https_proxy/);
    expect(networkEnvironment()).toMatchObject({ https_proxy: 'http://127.0.0.1:1' });
  });
});

describe('stopping', () => {
  test.each([
    ['closes the input first', 'echo up; read _; exit 7', 60_000, { code: 7, signal: null }],
    ['then sends SIGTERM', 'echo up; exec sleep 300', 50, { code: null, signal: 'SIGTERM' }],
    ['then sends SIGKILL', 'trap "" TERM; echo up; sleep 300', 50, { code: null, signal: 'SIGKILL' }],
  ])('%s', async (_, script, graceMs, exit) => {
    const child = sh(script);
    await once(child.stdout, 'data');
    expect(await child.stop(graceMs)).toEqual(exit);
  });

  test('ends descendants that left the session, lost their parent or cleared their environment, and no others', async () => {
    const [doomed, sibling] = [sh(`sh ${ESCAPE}`), sh(`sh ${ESCAPE}`)];
    const [ours = [], theirs = []] = await Promise.all(
      [doomed, sibling].map(async ({ stdout }) => (await firstLine(stdout)).split(' ').map(Number)),
    );
    expect(ours.filter(isAlive)).toHaveLength(5);
    await doomed.stop(0);
    expect(ours.filter(isAlive)).toEqual([]);
    expect(theirs.filter(isAlive)).toHaveLength(5);
  });

  test('a process that ends by itself takes its descendants with it', async () => {
    const child = sh(`sh ${ESCAPE} leave`);
    const pids = (await firstLine(child.stdout)).split(' ').map(Number);
    await child.exited;
    expect(pids).toHaveLength(5);
    expect(pids.filter(isAlive)).toEqual([]);
  });
});
