import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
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
      artifacts: [{ type: 'file', path: 'new.txt' }],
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
}
