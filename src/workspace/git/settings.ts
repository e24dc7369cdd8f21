// A repository may be a stranger's, and its settings can name programs to run. These settings override those.
import { devNull } from 'node:os';

export type Settings = Record<string, string>;

export interface Setting {
  scope: string;
  key: string;
  value: string;
}

export const NO_PROGRAMS: Settings = {
  'core.hooksPath': devNull,
  'core.fsmonitor': 'false',
  'core.splitIndex': 'false',
  'index.sparse': 'false',
  'core.safecrlf': 'false',
  'protocol.allow': 'never',
  'submodule.recurse': 'false',
  // Git LFS downloads nothing, and leaves the pointer of a file that was never fetched.
  'lfs.url': 'file:///dev/null',
  'lfs.skipDownloadErrors': 'true',
};

/** Matches the keys that `overridesOf` needs to see. */
export const PROGRAM_KEYS = '^(filter|merge|hook|lfs\\.(extension|customtransfer))\\.';

/** In place of a merge driver that the repository's config names. Its labels are shaped like git's own. */
const PLAIN_MERGE = `git merge-file -L ${'0'.repeat(40)} -L base -L ${'1'.repeat(40)} %A %O %B`;
/** As `git lfs install --local` writes them. They run the user's own program, from the PATH. */
const LFS_COMMAND = /^git-lfs (clean -- %f|smudge( --skip)? -- %f|filter-process( --skip)?)$/;

/** From the user's or the system's config, and not the repository's. */
export const isOwnSetting = ({ scope }: Pick<Setting, 'scope'>): boolean => scope !== 'local' && scope !== 'worktree';

/** Turns off every hook, and the other programs that the repository's own config names. */
export function overridesOf(settings: Setting[]): Settings {
  return Object.fromEntries(
    settings.flatMap(({ scope, key, value }) => {
      const [, section = '', name = ''] = /^(.*\.)(\w+)$/s.exec(key) ?? [];
      if (key.startsWith('hook.')) return name === 'event' ? [[`${section}enabled`, 'false']] : [];
      if (isOwnSetting({ scope })) return [];
      if (name === 'driver') return [[key, PLAIN_MERGE]];
      if (!['clean', 'smudge', 'process', 'path'].includes(name)) return [];
      if (section === 'filter.lfs.' && LFS_COMMAND.test(value)) return [];
      return [
        [key, ''],
        [`${section}required`, 'false'],
      ];
    }),
  );
}

/** The text of a config file with these settings. */
export function configText(settings: Pick<Setting, 'key' | 'value'>[]): string {
  const quote = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const lines = settings.map(({ key, value }) => {
    const [, section, subsection, name] = /^([^.]+)\.(?:(.*)\.)?([^.]+)$/s.exec(key) ?? [];
    return `[${section}${subsection ? ` ${quote(subsection)}` : ''}]\n\t${name} = ${quote(value)}\n`;
  });
  return lines.join('');
}
