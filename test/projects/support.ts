import { execFileSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { installConda } from '../../scripts/conda.mjs';
import { scene } from '../frontends/cli/support.js';
import { shellModel } from '../support/edits.js';
import { git } from '../support/workspace.js';

const SANDBOXES = ['workspace-write', 'full-access'];

/** A repository, with its toolchain in a home folder of its own. By default, the model runs each prompt as a command. */
export async function realProject(
  packages: string[],
  files: Record<string, string>,
  script = shellModel(({ firstPrompt }) => firstPrompt),
) {
  const place = await scene(files, script);
  const { cwd, home, flags, run, write, model } = place;
  const toolchain = join(home, 'toolchain');
  if (packages.length > 0) installConda(toolchain, packages);
  git(cwd, 'init', '-b', 'main');
  git(cwd, 'add', '.');
  git(cwd, 'commit', '-m', 'First');
  const env: Record<string, string> = {
    HOME: home,
    PATH: `${toolchain}/bin:${dirname(process.execPath)}:/usr/bin:/bin`,
  };

  /** As the user, in their own shell. */
  const shell = (command: string) =>
    execFileSync('bash', ['-c', command], { cwd, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] });

  /** One task at a time, so that each gets the worktree and the caches that the one before it has left. */
  async function expectOnlyRightEditLands({ check, file, from, right, wrong }: Record<string, string>) {
    shell(check);
    const edit = (to: string) => `sed -i 's/${from}/${to}/' ${file}`;
    const tasks = [{ prompt: edit(wrong) }, { prompt: `${edit(right)} && ${check}` }, { prompt: edit(wrong) }];
    const list = write('~/tasks.jsonl', tasks);
    for (const sandbox of SANDBOXES) {
      const settings = ['--sandbox', sandbox, '--check', check, '--rounds', '1', '--merge', sandbox, '-j', '1'];
      const { json, stderr } = await run(['run', list, ...settings, '--json', ...flags], { env });
      const seen = `${sandbox}: ${JSON.stringify(json, null, 1)}\n${stderr}`;
      expect(
        json.map(({ stopReason, status }) => `${stopReason} ${status}`),
        seen,
      ).toEqual(['check-failed skipped', 'completed merged', 'check-failed skipped']);
      expect(git(cwd, 'diff', '--name-only', 'main', sandbox)).toBe(file);
      expect(git(cwd, 'show', `${sandbox}:${file}`)).toContain(right);
    }
    // The child's own commands work too.
    expect(model.requests.flatMap(({ results }) => results).join()).not.toContain('[Exit status');
    expect(git(cwd, 'status', '--porcelain')).toBe('');
  }
  return { ...place, toolchain, env, shell, expectOnlyRightEditLands };
}

export const SUM = { from: 'a + b', right: 'b + a', wrong: 'a - b' };
export const TIMEOUT = { timeout: 600_000 };
