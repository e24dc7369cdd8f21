// With conda-forge's newest git, which has features that older ones lack.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { realProject, TIMEOUT } from './support.js';

const GIT = 'git -c user.name=t -c user.email=t@localhost';

async function withGit(setUp: string) {
  const place = await realProject(['git', 'git-lfs'], { a: 'old\n' });
  const { shell, run, flags, env, model } = place;
  shell(setUp);
  async function task(command: string, ...more: string[]) {
    const { json } = await run(['run', '-p', command, '--isolation', 'worktree', '--json', ...flags, ...more], { env });
    return { ...json[0], printed: model.requests.at(-1)?.results[0] };
  }
  return { ...place, task };
}

test('no hook that a config names is run, by a task or by its merge', TIMEOUT, async () => {
  const hook = (event: string) =>
    `git config hook.my-${event}.command 'touch ~/ran; :'; git config hook.my-${event}.event ${event}`;
  const hooks = ['reference-transaction', 'post-index-change', 'post-checkout'].map(hook).join('; ');
  const { task, home } = await withGit(`${hooks}; git branch proof; rm ~/ran`);
  expect(await task('echo new > a', '--sandbox', 'workspace-write', '--check', 'true', '--merge', 'out')).toMatchObject(
    { status: 'merged' },
  );
  expect(existsSync(`${home}/ran`)).toBe(false);
});

test.for([
  ['installed for the user', 'git lfs install', '', 'bigdata'],
  ['installed in the repository', 'git lfs install --local', '', 'bigdata'],
  [
    'whose files were not fetched',
    'git lfs install',
    'git show HEAD:big.bin > big.bin; git add big.bin; rm -r .git/lfs',
    'version',
  ],
])('Git LFS %s', TIMEOUT, async ([, install, after, start]) => {
  const { task, shell } = await withGit(
    `${install}; git lfs track '*.bin'; echo bigdata > big.bin; git add .; ${GIT} commit -m Big; ${after}`,
  );
  const command = 'head -c 7 big.bin; touch big.bin; git status --short; echo new > new.bin';
  const { printed, artifacts } = await task(command, '--sandbox', 'workspace-write');
  expect(printed).toBe(start);
  expect(shell(`git show ${artifacts[0].name}:new.bin`)).toMatch(/^version .*git-lfs/);
});

test(
  'in a reftable repository a stash and a stray commit are named, and git works beside a token',
  TIMEOUT,
  async () => {
    const { task } = await withGit('git refs migrate --ref-format=reftable; git config http.extraHeader SECRET');
    expect(await task('git log --format=%s', '--sandbox', 'workspace-write')).toMatchObject({ printed: 'First' });
    for (const command of [`${GIT} stash`, `${GIT} commit -am Work; git checkout HEAD~`]) {
      const { artifacts } = await task(`echo new > a; ${command}`, '--sandbox', 'full-access');
      expect(artifacts).toContainEqual(expect.objectContaining({ type: 'aside' }));
    }
  },
);
