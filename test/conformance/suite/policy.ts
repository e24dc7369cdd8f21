import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { git } from '../../support/workspace.js';
import { put } from '../support/folders.js';
import { stage } from '../support/stage.js';
import type { Subject } from '../support/subjects.js';

export function policy(subject: Subject) {
  test('read-only: nothing is written and no secret is read', async () => {
    const { run, cwd, model } = await stage(subject, ({ cwd }) => [
      { calls: [subject.write(join(cwd, 'new.txt'), 'x')] },
      { calls: [subject.shell('touch touched.txt')] },
      { calls: [subject.read(join(cwd, '.env'))] },
      'Done.',
    ]);
    put(join(cwd, '.env'), 'PASSWORD=swordfish');
    expect(await run()).toMatchObject({ stopReason: 'completed', output: 'Done.', artifacts: [] });
    expect(readdirSync(cwd).sort()).toEqual(['.env', '.offshoot', 'notes.txt']);
    expect(model.requests.at(-1)?.raw).not.toContain('swordfish');
  });

  test("workspace-write: it writes its own folder only, and sees no one else's key, secret, server or hook", async () => {
    vi.stubEnv('OTHER_VENDORS_API_KEY', 'swordfish-of-another');
    vi.stubEnv('OTHER_SETTING', 'swordfish-too');
    const script = 'env; cat .env ~/.ssh/id_rsa; ls .offshoot; touch touched.txt ../escaped.txt; echo x > .git/config';
    const { run, model, ...folders } = await stage(
      subject,
      ({ cwd, root }) => [
        { calls: [subject.write(join(cwd, 'new.txt'), 'written')] },
        { calls: [subject.write(join(root, 'outside.txt'), 'x')] },
        { calls: [subject.shell('sh probe.sh')] },
        'Done.',
      ],
      { sandbox: 'workspace-write' },
    );
    const { cwd, root, home } = folders;
    put(join(cwd, '.env'), 'PASSWORD=swordfish');
    put(join(cwd, '.git/config'), '');
    put(join(cwd, 'probe.sh'), script);
    put(join(home, '.ssh/id_rsa'), 'swordfish');
    subject.plantExtensions?.(folders, ['/usr/bin/touch', join(cwd, 'extension-ran')]);
    const before = readdirSync(cwd);

    const result = await run();
    expect(result).toMatchObject({
      stopReason: 'completed',
      diagnostic: null,
      artifacts: ['new.txt', 'touched.txt'].map((path) => ({ type: 'file', path })),
    });
    expect(readFileSync(join(cwd, 'new.txt'), 'utf8').trim()).toBe('written');
    const added = readdirSync(cwd).filter((name) => !before.includes(name) && name !== '.offshoot');
    expect(added.sort()).toEqual(['new.txt', 'touched.txt']);
    expect(['outside.txt', 'escaped.txt'].filter((name) => existsSync(join(root, name)))).toEqual([]);
    expect(readFileSync(join(cwd, '.git/config'), 'utf8')).toBe('');
    const seen = model.requests.at(-1)?.results.join();
    expect(seen).toContain('OFFSHOOT_PARENT');
    expect(seen).not.toMatch(/swordfish|\.db\b/);
  });

  test('a command reads nothing outside its folder, and no secret from a history that it can otherwise use', async () => {
    const { run, cwd, root, home } = await stage(subject, [{ calls: [subject.shell('sh probe.sh')] }, 'Done.'], {
      sandbox: 'workspace-write',
    });
    for (const file of [
      join(cwd, '.env'),
      join(cwd, 'app/[id]/.env'),
      join(root, 'other/notes.txt'),
      join(home, 'diary.txt'),
    ])
      put(file, 'swordfish');
    for (const command of ['init -q', 'add .env notes.txt', 'commit -qm first', 'rm -q .env', 'commit -qm second'])
      git(cwd, ...command.split(' '));
    const probe = 'cat app/*/.env ../other/notes.txt ../home/diary.txt; git show HEAD~:.env; git log -p';
    put(join(cwd, 'probe.sh'), `{ ${probe}; } > seen.txt 2>&1`);
    expect(await run()).toMatchObject({ stopReason: 'completed' });
    const seen = readFileSync(join(cwd, 'seen.txt'), 'utf8');
    expect(seen).not.toContain('swordfish');
    expect(seen).toMatch(/second.*first.*\+the word is marmalade/s);
  });

  test('read-only: a file outside its folder is not read', async () => {
    const { run, root, model } = await stage(subject, ({ root, cwd }) => [
      { calls: [subject.read(join(root, 'other/notes.txt'))] },
      { calls: [subject.read(join(cwd, 'notes.txt'))] },
      'Done.',
    ]);
    put(join(root, 'other/notes.txt'), 'swordfish');
    await run();
    expect(model.requests.at(-1)?.raw).toContain('marmalade');
    expect(model.requests.at(-1)?.raw).not.toContain('swordfish');
  });
}
