import { describe, expect, it } from 'vitest';
import { deferred } from '../../../src/util/deferred.js';
import { inRepository, shellModel } from '../../support/edits.js';
import { fileIn, LINT } from '../../support/linter.js';
import { collect, never, openRuntime } from '../../support/runtime.js';
import { git, write } from '../../support/workspace.js';

const FILES = { ...LINT, 'a.txt': 'bad\nbad\n', 'b.txt': 'bad\n', 'c.txt': 'fine\n', 'tsconfig.json': '{}' };
const mend = (file) => `sed -i s/bad/good/ ${file}`;

/** `commandFor` is given the task's file, and the message to answer. */
async function scene(commandFor = mend, files = {}, settings = {}) {
  const script = shellModel(({ firstPrompt, prompt }) => commandFor(fileIn(firstPrompt), prompt));
  const place = await inRepository({ ...FILES, ...files }, script, settings);
  async function fix(options = {}, command = 'bash lint.sh') {
    const { run, result } = await place.runtime.fix(command, { merge: { into: 'out' }, rounds: 1, ...options });
    const ended = await result;
    const results = (await collect(place.runtime.results(run))).sort((a, b) => a.index - b.index);
    return { ...ended, run, results, endings: results.map(({ label, stopReason }) => `${label} ${stopReason}`) };
  }
  return { ...place, fix };
}

describe('a fix', () => {
  it("gives each file to a child, which others' problems do not fail", async () => {
    const { fix, cwd, model } = await scene();
    write(cwd, { 'c.txt': 'bad, and not committed\n' });
    expect(await fix({ prompt: 'Mind the style.' })).toMatchObject({
      ...{ passed: true, ending: 'passed', passes: 1, found: 3, left: 0, suppressions: 0, branch: 'out' },
      endings: ['a.txt completed', 'b.txt completed'],
    });
    expect(git(cwd, 'log', '--format=%s', 'main..out')).toBe('Fix 1 problem in b.txt\nFix 2 problems in a.txt');
    expect(git(cwd, 'log', '-1', '--format=%b', 'out')).toMatch(/^Task:\n {2}Mind the style.*b\.txt:1:bad\n\nAnswer:/s);
    const { firstPrompt, system } = model.requests.find((request) => fileIn(request.firstPrompt) === 'a.txt');
    expect(firstPrompt).toMatch(/Never silence.*Mind the style.*a\.txt:1:bad\na\.txt:2:bad$/s);
    expect(system).toMatch(/no more problems in all than before.*\$ bash lint\.sh.*tsconfig\*\.json.*lint\.sh/s);
    expect(new Set(model.requests.map((request) => request.system)).size).toBe(1);

    const calls = model.requests.length;
    expect(await fix()).toMatchObject({ passed: true, passes: 0, endings: [] });
    expect([model.requests.length, git(cwd, 'status', '--porcelain')]).toEqual([calls, ' M c.txt']);
  });

  it('gives new problems, and what conflicted, another pass', async () => {
    const moves = { 'a.txt': 'echo bad > c.txt; echo a > shared', 'b.txt': '[ -e shared ] || echo b > shared' };
    const { fix } = await scene((file) => `${mend(file)}; ${moves[file] ?? "echo '# noqa' > d; rm shared"}`);
    const { merges, ...result } = await fix();
    expect(result).toMatchObject({ passed: true, passes: 2, suppressions: 1 });
    expect(merges.map(({ label, status }) => `${label} ${status}`)).toEqual([
      'a.txt merged',
      'b.txt skipped',
      'b.txt merged',
      'c.txt merged',
    ]);
  });

  it('stops when problems only go round in a circle', async () => {
    const other = { 'b.txt': 'c.txt', 'c.txt': 'b.txt' };
    const { fix } = await scene((file) => `${mend(file)}; echo bad > ${other[file]}`, { 'a.txt': '' });
    expect(await fix()).toMatchObject({ passed: false, ending: 'no-progress', passes: 2, problems: ['b.txt:1:bad'] });
  });

  it('makes one task of output that names no file, and holds it to exit status 0', async () => {
    const { fix } = await scene((_, prompt) => (prompt.startsWith('Your work') ? 'touch made' : 'echo bad >> c.txt'));
    const { results, ...result } = await fix({ rounds: 2 }, 'grep -Hn bad c.txt; test -e made');
    expect([result.passed, results]).toMatchObject([true, [{ check: { rounds: 2 } }]]);
  });

  it('ends at a cap, and a retry goes on to the next pass', async () => {
    const { fix, runtime } = await scene((file) => `${mend(file)}; [ ${file} != a.txt ] || echo bad > c.txt`);
    const { run, ...capped } = await fix({ runBudget: { tokens: 10 } });
    expect(capped).toMatchObject({ passed: false, ending: 'cap', left: 3 });
    await collect(runtime.resume(run, { retry: ['token-budget'], runBudget: { tokens: 1e6 } }));
    expect((await runtime.status(run)).fix).toMatchObject({ ending: 'passed', passes: 2 });
  });

  it('is resumed in its second pass by another process, and pays for the first once', async () => {
    const asked = deferred();
    let isHeld = true;
    const { runtime, config, model } = await scene((file) => {
      if (file !== 'c.txt') return `${mend(file)}; [ ${file} != a.txt ] || echo bad > c.txt`;
      asked.resolve();
      return isHeld ? never : mend(file);
    });
    const { run } = await runtime.fix('bash lint.sh');
    await asked.promise;
    await runtime.suspend();
    isHeld = false;
    const other = await openRuntime(config);
    expect((await other.status(run)).fix.ending).toBe(null);
    expect(await collect(other.resume(run))).toHaveLength(3);
    expect(await other.status(run)).toMatchObject({ into: `offshoot/${run}`, fix: { ending: 'passed' } });
    expect(model.requests.filter(({ firstPrompt }) => fileIn(firstPrompt) !== 'c.txt')).toHaveLength(4);
  });

  it('says so on a resume if its branch has been broken since, and pays for nothing', async () => {
    const { fix, runtime, cwd, model } = await scene();
    const { run } = await fix();
    git(cwd, 'switch', 'out');
    write(cwd, { 'c.txt': 'bad\n' });
    git(cwd, 'commit', '-am', 'Mine');
    git(cwd, 'switch', 'main');
    await collect(runtime.resume(run));
    expect([(await runtime.status(run)).fix, model.requests.length]).toMatchObject([
      { ending: 'no-progress', left: 1 },
      4,
    ]);
  });

  it.each([
    ['a missing program', 'no-such-program', {}, 'cannot run'],
    ['a missing script', './no-such.sh', {}, 'cannot run'],
    ['a missing program in its other check', 'bash lint.sh', { check: 'no-such-program' }, 'cannot run'],
    ['a command that takes too long', 'sleep 100', { checkTimeout: 300 }, 'timed out'],
    ['a read-only sandbox', 'bash lint.sh', { sandbox: 'read-only' }, 'read-only'],
    ['an unknown option', 'bash lint.sh', { round: 2 }, '"rounds"'],
  ])('is refused for %s', async (_, command, options, cause) => {
    const { fix, model, runtime } = await scene();
    await expect(fix(options, command)).rejects.toThrow(cause);
    await expect(runtime.status()).rejects.toThrow('No run');
    expect(model.requests).toEqual([]);
  });
});

describe('a child of a fix fails', () => {
  const breaks = 'if [ -e broken ]; then cat broken; exit 1; fi; bash lint.sh';
  it.each([
    ['with a problem of its own left', 'echo bad again > b.txt', 'b.txt still has 1 problem'],
    [
      'if the total has grown',
      `${mend('b.txt')}; yes bad | head -2 > c.txt`,
      'there were 1. These files have more than they had:\nc.txt:1',
    ],
    ['if the command now crashes', 'echo Killed > broken', 'Killed'],
    ['if a syntax error hides the rest', "echo 'c.txt(1,1): error TS1005: x' > broken", 'stops before'],
    [
      'if it changes the checker',
      'echo true > lint.sh; echo 1 > tsconfig.json',
      'put back as they were: lint.sh, tsconfig.json',
    ],
    ['if it breaks the other check', `${mend('b.txt')}; rm c.txt`, '$ test -e c.txt'],
  ])('%s', async (_, command, said) => {
    const { fix } = await scene(() => command, { 'a.txt': '' });
    const { results, ...result } = await fix({ check: 'test -e c.txt' }, breaks);
    expect(results).toMatchObject([{ stopReason: 'check-failed', check: { output: expect.stringContaining(said) } }]);
    expect(result).toMatchObject({ passed: false, ending: 'no-progress', passes: 1, left: 1 });
  });

  it('but not for what a syntax error had hidden', async () => {
    const { fix } = await scene((file) => (file === 'c.txt' ? 'rm broken' : mend(file)), {
      broken: 'c.txt(1,1): error TS1005: x\n',
    });
    expect(await fix({}, breaks)).toMatchObject({ passed: true, passes: 2, found: 4, deleted: ['broken'] });
  });
});
