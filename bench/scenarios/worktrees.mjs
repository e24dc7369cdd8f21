import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { measure } from '../harness/processes.mjs';
import { fileOf, fillRepository } from '../harness/repository.mjs';
import { inNewPlace } from '../harness/trial.mjs';
import { atMost, caseOf } from './common.mjs';

const SCRIPT = join(import.meta.dirname, '../contenders/worktrees.sh');
const SIZES = { few: 1, many: 5 };

const runScript = (children, files) =>
  inNewPlace(async (place) => {
    fillRepository(place, files);
    const edited = Array.from({ length: children }, (_, id) => fileOf(id));
    const { wallMs } = await measure(['bash', SCRIPT, ...edited], place).finished;
    const changed = execFileSync('git', ['diff', '--name-only', 'HEAD', 'merged'], { ...place, encoding: 'utf8' });
    if (changed.trim().split('\n').length !== children) throw new Error(`The script merged only ${changed}`);
    return { children, wallMs };
  });

export const worktrees = {
  title: 'One-line edits in worktrees and their merge, in a repository of 8,903 files: 40 tasks, and 200',
  children: 40,
  smoke: 2,
  rounds: 1,
  cases: (few, { smoke }) =>
    Object.entries(SIZES).flatMap(([variant, times]) => {
      const [children, files] = [few * times, smoke ? 20 : 8903];
      const spec = {
        children,
        files,
        concurrency: 16,
        tool: 'edit_file',
        steps: 2,
        config: { sandbox: 'workspace-write' },
      };
      return [
        caseOf('offshoot-merge', spec, { variant }),
        caseOf('script', spec, { variant, run: () => runScript(children, files) }),
      ];
    }),
  columns: { wallMs: 'ms in all' },
  targets(median) {
    const ratio = (variant) => median(`offshoot-merge/${variant}`, 'wallMs') / median(`script/${variant}`, 'wallMs');
    return [
      atMost("Time for 40 tasks and their merge, against a script's", ratio('few'), 0.5, '×'),
      atMost('The same for 200', ratio('many'), 0.2, '×'),
    ];
  },
};
