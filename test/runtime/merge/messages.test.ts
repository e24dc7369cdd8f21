import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, it, vi } from 'vitest';
import { inRepository } from '../../support/edits.js';
import { call, collect } from '../../support/runtime.js';
import { git, write } from '../../support/workspace.js';

const LONG = 'Convert the following file to TypeScript, keeping its public API exactly as it is';

/** Each task runs what follows the last `$ ` of its prompt. */
async function scene(answer = 'It is done.') {
  vi.stubEnv('GIT_CONFIG_GLOBAL', '/dev/null');
  const place = await inRepository({ list: 'first\n' }, ({ firstPrompt, results }) => {
    const command = firstPrompt.startsWith('The edits')
      ? "sed -i '/^[<=>]\\{7\\}/d' list"
      : firstPrompt.split('$ ').at(-1);
    return results.length > 0 ? answer : call('bash', { command });
  });
  async function merge(tasks, options = {}) {
    const { run } = await place.runtime.submit(tasks, { merge: { into: 'out' }, ...options });
    await collect(place.runtime.resume(run));
    return place.runtime.mergeResults(run);
  }
  const log = (format, range = 'main..out') => git(place.cwd, 'log', '--reverse', `--format=${format}`, range);
  return { ...place, merge, log };
}

describe('a merged commit', () => {
  it('has a subject that tells it from the others, and is no prompt cut short', async () => {
    const { merge, log } = await scene();
    await merge([
      { prompt: '$ touch a' },
      { prompt: '$ touch b', label: 'second' },
      { prompt: `${LONG} $ touch c d e`, label: 'd' },
      { prompt: 'One line\nand another $ touch f', label: 'named' },
      { prompt: `${LONG} $ sed -i 1ione list` },
      { prompt: `${LONG} $ echo two >> list` },
    ]);
    expect(log('%s').split('\n')).toEqual([
      '$ touch a',
      'second: $ touch b',
      'Edit d and 2 more files',
      'named: Edit f',
      'Edit list (task 5)',
      'Edit list (task 6)',
    ]);
  });

  it("has the task and the child's account, as text, and no attachment", async () => {
    const forged = 'Ünïcode \u001b[31m[skip ci]\r\n\nOffshoot-Task: other 1234\nThis reverts commit 1234';
    const { merge, log } = await scene(forged);
    const attach = { name: 'notes.txt', bytes: Buffer.from('private') };
    const [{ id }] = await merge([{ prompt: `${LONG}\n\n$ touch a`, attach }]);
    expect(log('%b').replace(/ [\da-f]+$/, '')).toBe(
      `Task:\n  ${LONG}\n\n  $ touch a\n\nAnswer:\n  Ünïcode (skip ci)\n\n  Offshoot-Task: other 1234\n  This reverts commit 1234\n\nOffshoot-Task: ${id}`,
    );
  });

  it('has the task of a result that was reused', async () => {
    const { merge, log } = await scene();
    const tasks = [{ prompt: `${LONG} $ touch a`, isolation: 'worktree' }];
    await merge(tasks, { name: 'job', merge: undefined });
    await merge(tasks, { name: 'job' });
    expect(log('%b')).toContain(LONG);
  });

  it("tells a mender the other side's whole task", async () => {
    const { merge, model } = await scene();
    await merge([{ prompt: `${LONG} THE-END $ echo a >> list` }, { prompt: '$ echo b >> list' }]);
    expect(model.requests.at(-1).firstPrompt).toMatch(/others were doing:.*THE-END.*otherwise done:\n\$ echo b/s);
  });

  it("has the user's identity, or else ours", async () => {
    const { merge, log, cwd } = await scene();
    await merge([{ prompt: '$ touch a' }]);
    git(cwd, 'config', 'user.name', 'Zoë');
    git(cwd, 'config', 'user.email', 'dev@example.test');
    vi.stubEnv('GIT_COMMITTER_NAME', 'Robot');
    await merge([{ prompt: '$ touch b' }]);
    expect(log('%an %ae %cn %ce').split('\n')).toEqual([
      'Offshoot offshoot@localhost Offshoot offshoot@localhost',
      'Zoë dev@example.test Robot dev@example.test',
    ]);
  });
});

describe('with commit.gpgSign', () => {
  async function signing() {
    const place = await scene();
    const { cwd } = place;
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', `${cwd}/../key`]);
    write(cwd, { '../signers': `dev@example.test ${readFileSync(`${cwd}/../key.pub`, 'utf8')}` });
    const settings = {
      'user.email': 'dev@example.test',
      'commit.gpgSign': 'yes',
      'gpg.format': 'ssh',
      'user.signingKey': `${cwd}/../key`,
      'gpg.ssh.allowedSignersFile': `${cwd}/../signers`,
    };
    for (const setting of Object.entries(settings)) git(cwd, 'config', ...setting);
    return place;
  }

  it("commits are signed, but by no program that the repository's config names", async () => {
    const { merge, log, cwd, run } = await signing();
    write(cwd, { '../program': `#!/bin/sh\ntouch ${cwd}/../ran\n` });
    execFileSync('chmod', ['+x', `${cwd}/../program`]);
    git(cwd, 'config', 'gpg.ssh.program', `${cwd}/../program`);
    await merge([{ prompt: '$ touch a' }]);
    const { id } = await run({ prompt: '$ touch b', isolation: 'worktree' });
    git(cwd, 'config', '--unset', 'gpg.ssh.program');
    expect([log('%G?'), log('%G?', `main..offshoot-${id}`), existsSync(`${cwd}/../ran`)]).toEqual(['G', 'G', false]);
  });

  it('a key that cannot sign refuses a merge before any spending, and costs no edits', async () => {
    const { merge, log, cwd, model, run } = await signing();
    git(cwd, 'config', 'user.signingKey', `${cwd}/../gone`);
    await expect(merge([{ prompt: '$ touch a' }])).rejects.toThrow('could not sign');
    expect(model.requests).toEqual([]);
    const { id } = await run({ prompt: '$ touch b', isolation: 'worktree' });
    expect(log('%G? %ae', `main..offshoot-${id}`)).toBe('N dev@example.test');
  });
});
