import { readdirSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { describe, expect, it } from 'vitest';
import { project } from '../../support/cli.js';
import { endings, scene, tasks } from './support.js';

describe('offshoot', () => {
  it('has help for every command', async () => {
    const { run } = project();
    const names = [
      ...((await run([])).stdout
        .split('Commands:')[1]
        ?.split('\n\n')[0]
        ?.matchAll(/^ {2}(\w+)/gm) ?? []),
    ].map(([, name]) => name);
    expect(names).toEqual(expect.arrayContaining(['demo', 'run', 'resume', 'gc']));
    for (const name of names.filter((name) => name !== 'help')) {
      expect(await run(['help', String(name)])).toMatchObject({
        status: 0,
        stdout: expect.stringContaining('--state <dir>'),
      });
    }
  });

  it('names the nearest command to an unknown one', async () => {
    expect(await project().run(['lsit'])).toMatchObject({ status: 2, stderr: expect.stringContaining('list') });
  });

  it('never exits 0 after an error, even one that follows the work', async () => {
    const { run, write } = project();
    const env = { NODE_OPTIONS: `--require=${write('succeeded.cjs', 'process.exitCode = 0;')}` };
    expect(await run(['results'], { env })).toMatchObject({ status: 1, stderr: expect.stringContaining('no run') });
  });

  it('makes no state folder by looking', async () => {
    const { run, cwd } = project();
    for (const command of ['list', 'results', 'resume', 'gc', 'agents']) await run([command]);
    expect(readdirSync(cwd)).toEqual([]);
  });
});

describe('offshoot list', () => {
  it('shows people the start of the latest run and the way to the rest, and programs everything', async () => {
    const { run, flags } = await scene({ 't.jsonl': tasks(...Array.from({ length: 101 }, (_, n) => `task${n}`)) });
    await run(['run', '--prompt', 'earlier', ...flags]);
    await run(['run', 't.jsonl', ...flags]);
    const { stdout, stderr } = await run(['list']);
    expect(stdout.match(/task\d+|earlier/g)).toHaveLength(100);
    expect(stderr).toMatch(/first 100 children.*offshoot list \S+ --all.*offshoot list --runs/s);
    expect((await run(['list', '--all'])).stdout.match(/task\d+|earlier/g)).toHaveLength(102);
    expect((await run(['list', '--json'])).json).toHaveLength(102);
  });
});

describe('offshoot demo', () => {
  it('turns a hang, a loop and a crash into results, and leaves nothing behind', async () => {
    const { run, cwd, home } = project();
    const { status, json, stderr } = await run(['demo', '--json', '--ordered'], { env: { TMPDIR: home } });
    expect(endings(json).slice(0, 5)).toEqual([
      'lead: completed',
      'hangs: timeout',
      'loops: max-steps',
      'crashes: crashed',
      'api/cart.js: completed',
    ]);
    expect(json[0].output).toBe('3 children found 6 TODOs. A fork ranked them: Start with "limit attempts".');
    expect(json[4].output).toContain('keep the cart after a logout');
    expect(stderr).toContain('scripted');
    expect(stderr).toMatch(/total.cjs failed the test.*tax.cjs {2}merged.*mended by.*passes on no-var/s);
    expect([status, readdirSync(cwd), readdirSync(home)]).toEqual([0, [], []]);
  });

  it('keeps its tree where --state says', async () => {
    const { run } = project();
    await run(['demo', '--state', 'kept']);
    const [lead, ...rest] = (await run(['list', '--json', '--state', 'kept'])).json;
    expect(rest.slice(0, 4)).toMatchObject(
      ['spawn', 'spawn', 'spawn', 'fork'].map((provider) => ({ provider, parentId: lead.id, depth: 2 })),
    );
    expect((await run(['list', '--state', 'kept'])).stdout).toMatch(/├ ✓ survey web.*\n.*└ ✓ rank the findings/);
    expect((await run(['history', 'lead', '--state', 'kept'])).stdout).toMatch(
      /→ fan_out .*fan_out returned.*✓ completed/s,
    );
  });
});

describe('on a terminal', () => {
  it('shows the running children as a tree, and suspends them on Ctrl-C', async () => {
    const { start, flags } = await scene({ 't.jsonl': tasks('a', 'parent') }, ({ prompt }) =>
      prompt === 'parent'
        ? { calls: [{ name: 'subagent', args: { description: 'the child', prompt: 'hold' } }] }
        : 'done',
    );
    const command = start(['run', 't.jsonl', '--delegate', '--concurrency', '1', ...flags], {
      terminal: true,
      input: null,
      env: { NO_COLOR: '1' },
    });
    await command.printed(/parent +waiting.*\r\n.*└ . the child +thinking.*\r\n.*\r\n.*1\/2/);
    command.process.stdin.write('\x03');
    const { status, stdout } = await command.done;
    expect(status).toBe(130);
    expect(stripVTControlCharacters(stdout)).toMatch(/1 of 2 tasks.*offshoot resume/s);
  });
});

describe('offshoot agents', () => {
  it("lists the project's and the home folder's, and what it skipped", async () => {
    const { run } = project({
      '.claude/agents/a.md':
        '---\nname: a\ndescription: Use when: asked\ntools: Read, Bash\ndisallowedTools: Bash\ncolor: red\n---',
      '.claude/agents/bad.md': '---\nname: bad\ntool: Read\n---',
      '~/.claude/agents/b.md': '---\nname: b\ndescription: d\n---',
    });
    const { status, json, stderr } = await run(['agents', '--json']);
    expect(json).toMatchObject([
      { name: 'a', description: 'Use when: asked', tools: ['read_file'], file: expect.stringMatching(/a\.md$/) },
      { name: 'b', tools: null },
    ]);
    expect([status, stderr]).toEqual([0, expect.stringContaining('Skipped .claude/agents/bad.md: "tool"')]);
    expect((await run(['agents'])).stdout).toContain('ignored: color');
  });
});

describe('offshoot gc', () => {
  it('removes only runs that are old enough, and nothing with --dry-run', async () => {
    const { run, flags } = await scene();
    await run(['run', '--prompt', 'p', ...flags]);
    expect((await run(['gc'])).stdout).toBe('Removed 0 runs.\n');
    expect((await run(['gc', '--older-than', '0s', '--dry-run'])).stdout).toBe('Would remove 1 run.\n');
    expect((await run(['gc', '--older-than', '0s'])).stdout).toBe('Removed 1 run.\n');
    expect((await run(['list', '--json'])).json).toEqual([]);
  });
});
