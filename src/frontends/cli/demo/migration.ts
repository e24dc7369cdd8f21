import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { baseEnvironment, canConfine, findGit } from '../../../admin/installed.js';
import { resolveConfig } from '../../../config/resolve.js';
import { shellWord } from '../../../util/text.js';
import { runPhase } from '../bench/phase.js';
import { mergeText } from '../output/merge-text.js';
import { note } from '../output/streams.js';
import { painterFor } from '../output/text.js';
import { MIGRATED, REPOSITORY } from './migration-script.js';
import { writeFiles } from './project.js';

const BRANCH = 'no-var';
const INTRODUCTION = `
Now a migration: three children replace "var", each in a git worktree, and a test checks
each edit. One edit is wrong, and two conflict. All must be merged into one branch.
`;

/** Says whether it went as scripted. Where git cannot make the repository, it is left out. */
export async function showMigration(folder: string, modelUrl: string): Promise<boolean> {
  const cwd = join(folder, 'migration');
  const identity = ['-c', 'user.name=Demo', '-c', 'user.email=demo@localhost'];
  const env = { ...baseEnvironment(), GIT_CONFIG_GLOBAL: join(folder, 'none'), GIT_CONFIG_NOSYSTEM: '1' };
  const git = (...args: string[]): string =>
    execFileSync(findGit() ?? 'git', [...identity, ...args], { cwd, env, encoding: 'utf8', stdio: 'pipe' });
  writeFiles(cwd, REPOSITORY);
  try {
    for (const args of [
      ['init'],
      ['add', '.'],
      ['commit', '-m', 'The shop'],
      ['merge-tree', '--write-tree', 'HEAD', 'HEAD'],
    ])
      git(...args);
  } catch {
    note('\nWith git 2.38 or later, the demo goes on to check and merge a small migration.');
    return true;
  }

  note(INTRODUCTION);
  const models = { default: { model: 'scripted', baseUrl: modelUrl } };
  // The only command is the demo's own test.
  const sandbox = canConfine() ? 'workspace-write' : 'full-access';
  const check = `${shellWord(process.execPath)} test.cjs`;
  const tasks = MIGRATED.map((label) => ({
    label,
    prompt: `Modernise ${label}`,
    isolation: 'worktree' as const,
    check,
  }));
  let isMerged = false;
  await runPhase(resolveConfig({ cwd, models, agents: [], sandbox }), async ({ runtime }) => {
    const run = runtime.createRun();
    for await (const { label, check, diagnostic } of run.fanOut(tasks)) {
      const outcome = check?.rounds === 1 ? 'passed the test' : 'failed the test, was told why, and then passed';
      note(`  ${label} ${check?.passed ? outcome : `did not pass: ${diagnostic}`}`);
    }
    note(`\nMerging into ${BRANCH}:`);
    const merges = await runtime.merge(run.id, { into: BRANCH });
    for (const merge of merges) note(mergeText(merge, painterFor(process.stderr)).trimEnd());
    isMerged = merges.every(({ status }) => status === 'merged');
  });
  if (isMerged) note(`\nThe test passes on ${BRANCH}:\n${git('log', '--format=  %h %s', BRANCH)}`);
  return isMerged;
}
