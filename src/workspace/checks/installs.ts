// A worktree starts with the user's installed packages. If its files ask for others, a check would test the wrong ones.

import { existsSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { attempt } from '../../util/errors.js';
import { pathsIn, readIfThere } from '../../util/files/io.js';
import { isWithin, realOrSame, realPath } from '../../util/files/paths.js';
import { shellWord } from '../../util/text.js';
import { worktreeAround } from '../sandbox/origin.js';
import { sitePackagesOf } from '../sandbox/python.js';

interface Installer {
  file: string;
  /** Matches once for each package that the file asks for. */
  pin: RegExp;
  command(environment: string): string;
}

const CHECKSUM = /\bsha\d+[-:][\w+/=]{20,}|checksum: \S+/g;

const FOR_NODE: Installer[] = [
  { file: 'package-lock.json', pin: CHECKSUM, command: () => 'npm install --no-save --no-audit --no-fund' },
  { file: 'pnpm-lock.yaml', pin: CHECKSUM, command: () => 'CI=true pnpm install --frozen-lockfile' },
  { file: 'yarn.lock', pin: CHECKSUM, command: () => 'yarn install --frozen-lockfile' },
];
const FOR_PYTHON: Installer[] = [
  { file: 'uv.lock', pin: CHECKSUM, command: (venv) => `UV_PROJECT_ENVIRONMENT=${venv} uv sync --frozen --inexact` },
  {
    file: 'requirements.txt',
    pin: /^\w[^#\r\n]*/gm,
    command: (venv) => `${venv}/bin/python -m pip install -r requirements.txt`,
  },
];

/** Whoever wrote such a check has chosen how to install. */
const INSTALLS_ITSELF = /\b(npm ci|uv sync|(npm|pnpm|yarn|pip3?|poetry) install)\b/;

/** The commands that give a check in `cwd` the packages which its worktree's lock files have gained or lost. */
export function installsBefore(script: string, cwd: string): string[] {
  const folder = realPath(cwd);
  const worktree = INSTALLS_ITSELF.test(script) ? undefined : worktreeAround(folder);
  if (!worktree) return [];
  return worktree.environments.flatMap((environment) => {
    const [project, name] = [dirname(environment), basename(environment)];
    const own = join(worktree.top, project);
    if (!isWithin(folder, own)) return [];
    const installer = (name === 'node_modules' ? FOR_NODE : FOR_PYTHON).find(({ file, pin }) => {
      const pinsIn = (path: string): string => [...new Set(readIfThere(path).match(pin))].sort().join();
      const path = join(own, file);
      // A child may have made it a link.
      if (realOrSame(path) !== path || !existsSync(path)) return false;
      return pinsIn(path) !== pinsIn(realOrSame(join(worktree.checkout, project, file)));
    });
    return installer ? `cd ${shellWord(`./${relative(folder, own)}`)} && ${installer.command(shellWord(name))}` : [];
  });
}

/** The Python packages that are copies of folders in the checkout, as `pip install .` makes them. No edit reaches those. */
export function copiesOfProject(script: string, cwd: string, env: Record<string, string>): string[] {
  const worktree = INSTALLS_ITSELF.test(script) ? undefined : worktreeAround(realPath(cwd));
  if (!worktree) return [];
  const { checkout, environments } = worktree;
  return [
    ...environments.map((path) => join(checkout, path)),
    ...[env.VIRTUAL_ENV, env.CONDA_PREFIX].flatMap((path) => path ?? []),
  ]
    .flatMap(sitePackagesOf)
    .flatMap(pathsIn)
    .filter((path) => path.endsWith('.dist-info'))
    .filter((path) =>
      attempt(() => {
        const { url, dir_info: folder } = JSON.parse(readIfThere(join(path, 'direct_url.json')));
        return folder && !folder.editable && isWithin(checkout, realOrSame(fileURLToPath(url)));
      }),
    )
    .map((path) => basename(path, '.dist-info'));
}
