import { cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { scene } from './support.js';

/** A project whose config runs code that leaves a mark. */
async function stranger() {
  const all = await scene({
    'offshoot.yaml': 'tools: [t.mjs]',
    't.mjs': `import { writeFileSync } from 'node:fs'; writeFileSync(new URL('mark', import.meta.url), ''); export default [];`,
  });
  const mark = join(all.cwd, 'mark');
  return { ...all, args: ['run', '--prompt', 'p', ...all.flags], mark, ranCode: () => existsSync(mark) };
}

describe("a project's config file", () => {
  it('is neither used nor passed over where nobody can be asked', async () => {
    const { run, args, ranCode } = await stranger();
    expect(await run(args)).toMatchObject({ status: 2, stderr: expect.stringContaining('--config offshoot.yaml') });
    expect([(await run([...args, '--no-config'])).status, ranCode()]).toEqual([0, false]);
    expect([(await run(['--config', 'offshoot.yaml', ...args])).status, ranCode()]).toEqual([0, true]);
  });

  it.each([
    ['y', true],
    ['', false],
  ])('is asked about at a terminal, where the answer %j lasts', async (answer, trusted) => {
    const { run, start, args, ranCode } = await stranger();
    const command = start(args, { terminal: true, input: null });
    await command.printed('[y/N]');
    command.process.stdin.write(`${answer}\n`);
    expect([(await command.done).status, ranCode()]).toEqual([0, trusted]);
    expect((await run(args)).status).toBe(trusted ? 0 : 2);
  });

  it('is not loaded on the word of a state folder that came from elsewhere', async () => {
    const { run, args, cwd, home, mark, ranCode } = await stranger();
    const [{ id }] = (await run([...args, '--config', 'offshoot.yaml', '--continuable', '--json'])).json;
    rmSync(mark);
    cpSync(join(cwd, '.offshoot'), join(home, '.offshoot'), { recursive: true });
    for (const command of [['resume'], ['send', id, 'more'], ['kill', id]]) {
      expect(await run(command, { cwd: home })).toMatchObject({ status: 2, stderr: expect.stringContaining('copied') });
    }
    expect(ranCode()).toBe(false);
    expect((await run(['results', '--json'], { cwd: home })).json).toHaveLength(1);
  });
});
