import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Instructions, SKILL_FOLDERS } from '../../../src/workspace/sandbox/instructions.js';

/** A value that starts with `->` is a link. The repository is `repo`. */
function project(files: Record<string, string | Buffer>, cwd = 'repo') {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'offshoot-')));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [name, content] of Object.entries({ 'repo/.git/HEAD': '', ...files })) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    if (String(content).startsWith('->')) symlinkSync(String(content).slice(2), join(root, name));
    else writeFileSync(join(root, name), content);
  }
  const rules = { hidden: [join(root, 'repo/state')], locked: [], allowRead: [] };
  return { folder: join(root, cwd), instructions: new Instructions(join(root, cwd), rules) };
}

const marks = (...args: Parameters<typeof project>) =>
  project(...args)
    .instructions.addProject()
    .text?.match(/MARK\w+/g);

test('files come from the top of the repository down to the folder, and from nowhere else', () => {
  const files = {
    'AGENTS.md': 'MARKabove',
    'repo/AGENTS.md': 'MARKtop',
    'repo/.claude/rules/web/style.md': 'MARKrule',
    'repo/app/AGENTS.md': 'MARKreplaced',
    'repo/app/AGENTS.override.md': 'MARKoverride',
    'repo/app/CLAUDE.local.md': 'MARKlocal',
    'repo/other/CLAUDE.md': 'MARKbeside',
  };
  expect(marks(files, 'repo/app')).toEqual(['MARKtop', 'MARKrule', 'MARKoverride', 'MARKlocal']);
});

test.each(['->AGENTS.md', '@AGENTS.md', 'See @./AGENTS.md, and @CLAUDE.md.'])(
  'a CLAUDE.md that is %s adds it only once',
  (claude) => expect(marks({ 'repo/AGENTS.md': 'MARKone', 'repo/CLAUDE.md': claude })).toEqual(['MARKone']),
);

test('folders of rules that link to each other are read once', () => {
  const links = Object.fromEntries(Array.from({ length: 50 }, (_, n) => [`repo/.claude/rules/link${n}`, '->.']));
  expect(marks({ 'repo/.claude/rules/a.md': 'MARKrule', ...links })).toEqual(['MARKrule']);
});

test('imports are followed, but not from code or an address', () => {
  const files = {
    'repo/CLAUDE.md': '@docs/a.md `@b.md` me@b.md\n```\n@b.md\n```',
    'repo/docs/a.md': 'MARKa @my\\ notes.txt',
    'repo/docs/my notes.txt': 'MARKnotes',
    'repo/b.md': 'MARKb',
  };
  expect(marks(files)).toEqual(['MARKa', 'MARKnotes']);
});

test.each(['../outside.md', '.env', 'state/store.md', 'harmless.md', 'deploy.txt'])(
  'neither a link nor an import pulls in %s',
  (target) => {
    const files = {
      'outside.md': 'MARKleak',
      'repo/.env': 'MARKleak',
      'repo/state/store.md': 'MARKleak',
      'repo/harmless.md': '->.env',
      'repo/deploy.txt': `MARKleak -----BEGIN PRIVATE KEY-----\n${'A'.repeat(64)}`,
      'repo/AGENTS.md': `->${target}`,
      'repo/CLAUDE.md': `MARKown @${target}`,
      'repo/.claude/rules': '->../..',
    };
    expect(marks(files)).toEqual(['MARKown']);
  },
);

test("a file in the child's own folder, which it may have written, imports nothing from above that", () => {
  expect(marks({ 'repo/app/CLAUDE.md': 'MARKown @../plans.md', 'repo/plans.md': 'MARKleak' }, 'repo/app')).toEqual([
    'MARKown',
  ]);
});

test.each([Buffer.from('\ufeffOne\r\ntwo\r\n'), Buffer.from('\ufeffOne\r\ntwo', 'utf16le')])(
  'a file that Windows saved reads as any other',
  (bytes) =>
    expect(project({ 'repo/AGENTS.md': bytes }).instructions.addProject().text).toBe(
      'Instructions from AGENTS.md:\n\nOne\ntwo',
    ),
);

test('what does not fit is cut, and the model is told where the rest is', () => {
  const { text } = project({ 'repo/AGENTS.md': 'x'.repeat(200_000), 'repo/CLAUDE.md': 'y' }).instructions.addProject();
  expect(text?.length).toBeLessThan(65_000);
  expect(text).toMatch(/x\n\[Cut for length.*from CLAUDE\.md:\s+\[Cut/s);
});

test('skills are listed by their descriptions, except those that only a person may start', () => {
  const { instructions, folder } = project({
    'repo/.agents/skills/pdf/SKILL.md': '---\ndescription: Use when: a PDF\n---\nThe body',
    'repo/.claude/skills/ship/SKILL.md': '---\ndescription: Ships\ndisable-model-invocation: true\n---\n',
  });
  expect(instructions.addSkills(folder, SKILL_FOLDERS).text).toMatch(
    /:\n\n- \.agents\/skills\/pdf\/SKILL\.md: Use when: a PDF$/,
  );
});
