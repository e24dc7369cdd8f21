import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { FILE_TEXT } from '../workload.mjs';

const IGNORED = `node_modules/ /dist /coverage .cache/ *.log *.tmp *.py[cod] *.o *.so .vscode/* !.vscode/settings.json
  .idea/ .DS_Store *.swp **/generated/** target/ /tmp .env* *.tsbuildinfo __pycache__/`.split(/\s+/);

const source = (id) =>
  Array.from({ length: 20 + (id % 80) }, (_, line) => `export const value${line} = compute(${id}, 'line ${line}');\n`);

export const fileOf = (id) => `packages/p${Math.floor(id / 500)}/src/part${Math.floor(id / 10) % 50}/file${id}.ts`;

/** Makes a git repository of source files, about 3 KB each and ten to a folder. Ten of them hold `FILE_TEXT`. */
export function fillRepository({ cwd, env }, files) {
  for (let id = 0; id < files; id++) {
    const file = join(cwd, fileOf(id));
    if (id % 10 === 0) mkdirSync(dirname(file), { recursive: true });
    const mark = id % Math.ceil(files / 10) === 0 ? `// ${FILE_TEXT}\n` : '';
    writeFileSync(file, source(id).join('') + mark);
  }
  writeFileSync(join(cwd, '.gitignore'), IGNORED.join('\n'));
  const git = (...args) =>
    execFileSync('git', ['-c', 'gc.auto=0', '-c', 'core.bigFileThreshold=1', '-c', 'core.compression=0', ...args], {
      cwd,
      env,
    });
  git('init', '-q');
  git('add', '.');
  git('-c', 'user.name=bench', '-c', 'user.email=bench@localhost', 'commit', '-qm', 'Add the files');
}
