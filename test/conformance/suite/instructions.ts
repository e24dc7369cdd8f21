import { join } from 'node:path';
import { expect, test } from 'vitest';
import { put } from '../support/folders.js';
import { stage } from '../support/stage.js';
import type { Subject } from '../support/subjects.js';

export function instructions(subject: Subject) {
  test("the project's instructions reach the model once, with no secret, unless they are off", async () => {
    const { run, model, cwd } = await stage(subject, ['One.', 'Two.']);
    put(join(cwd, 'AGENTS.md'), 'Be MARKbrief.');
    put(join(cwd, 'CLAUDE.md'), 'Be MARKkind. @AGENTS.md @.env');
    put(join(cwd, '.claude/rules/tabs.md'), 'Use MARKtabs.');
    put(join(cwd, '.agents/skills/pdf/SKILL.md'), '---\nname: pdf\ndescription: MARKuntrusted\n---\n');
    put(join(cwd, '.env'), 'MARKsecret=1');
    for (const task of [{}, { instructions: false }])
      expect(await run(task)).toMatchObject({ stopReason: 'completed' });
    expect(model.requests.map(({ raw }) => raw.match(/MARK[a-z]+/g))).toEqual([
      ['MARKbrief', 'MARKkind', 'MARKtabs'],
      null,
    ]);
  });
}
