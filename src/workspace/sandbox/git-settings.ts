// Git's config files may hold tokens, so commands get copies with only what git needs to read a checkout rightly.
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Processes } from '../../process/processes.js';
import { Git } from '../git/git.js';
import type { Repository } from '../git/repository.js';
import { configText, type Setting } from '../git/settings.js';
import { stampOf, statOf } from './stamps.js';

const HARMLESS = `^(${[
  'core\\.(repositoryformatversion|bare|worktree|filemode|symlinks|ignorecase|precomposeunicode|autocrlf|eol)',
  'core\\.(sparsecheckout(cone)?|excludesfile|attributesfile)',
  'extensions\\.[a-z]+',
  'filter\\.lfs\\.[a-z]+',
  'user\\.(name|email)',
  'init\\.defaultbranch',
].join('|')})$`;

/** Git LFS stores each file that `git status` compares, and the repository is read-only. */
const LFS_STORAGE = { key: 'lfs.storage', value: '/tmp/git-lfs' };

interface Copy {
  file: string;
  settings: Pick<Setting, 'key' | 'value'>[];
}

const copies = new WeakMap<Processes, Map<string, Promise<Copy>>>();

async function copyOf(processes: Processes, key: string, read: () => Promise<Copy['settings']>): Promise<Copy> {
  const known = copies.get(processes) ?? new Map<string, Promise<Copy>>();
  copies.set(processes, known);
  const write = async (): Promise<Copy> => {
    // Without git, or with a config that it cannot read, commands still run.
    const settings = await read().catch(() => []);
    const file = join(await processes.scratch(), 'gitconfig');
    await writeFile(file, configText(settings));
    return { file, settings };
  };
  const earlier = await known.get(key)?.catch(() => undefined);
  // Systems clear out old temporary files.
  if (earlier && existsSync(earlier.file)) return earlier;
  const copy = write();
  known.set(key, copy);
  return copy;
}

/** A file to show in place of a repository's config that holds a token. */
export async function censoredConfig(processes: Processes, config: string): Promise<string> {
  const gitDir = dirname(config);
  const git = Git.forObjects(processes, { top: gitDir, gitDir, commonDir: gitDir });
  const read = (): Promise<Setting[]> => git.settingsLike(HARMLESS, ['--file', config]);
  return (await copyOf(processes, config + stampOf(statOf(config)), read)).file;
}

/** What gives a confined git the user's own settings, such as `core.autocrlf`. */
export async function usersGitSettings(
  processes: Processes,
  repository: Repository,
): Promise<{ readable: string[]; env: Record<string, string> }> {
  const { file, settings } = await copyOf(processes, repository.commonDir, async () => {
    const all = await Git.forObjects(processes, repository).settingsLike(HARMLESS);
    return [
      { key: 'include.path', value: '/etc/gitconfig' },
      ...all.filter(({ scope }) => scope === 'system' || scope === 'global'),
      ...(all.some(({ key }) => key.startsWith('filter.lfs.')) ? [LFS_STORAGE] : []),
    ];
  });
  const named = settings.flatMap(({ key, value }) => (/(excludes|attributes)file$/.test(key) ? value : []));
  const usual = ['ignore', 'attributes'].map((name) =>
    join(process.env.XDG_CONFIG_HOME ?? join(homedir(), '.config'), 'git', name),
  );
  const lists = [...named.map((path) => path.replace(/^~(?=\/)/, homedir())), ...usual];
  return { readable: [file, ...lists.filter((path) => path.startsWith('/'))], env: { GIT_CONFIG_SYSTEM: file } };
}
