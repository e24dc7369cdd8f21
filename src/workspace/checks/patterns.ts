import { isAbsolute, posix, relative } from 'node:path';
import type { DefiningFiles } from '../../contract/check.js';
import { invalid } from '../../contract/errors.js';
import { atAnyDepth, globMatcher, load, slashed } from '../../util/files/paths.js';
import type { Part } from './notes.js';
import { mayHoldSettings, settingsMatcher } from './runner-settings.js';

/** From the child's folder. As in an ignore file, a name with no slash is at any depth, and a folder holds its files. */
export function protectedGlobs(globs: string[], cwd: string): string[] {
  return globs.map((given) => {
    const [sign, pattern] = given.startsWith('!') ? ['!', given.slice(1)] : ['', given];
    const glob = isAbsolute(pattern) ? `./${slashed(relative(cwd, pattern))}` : pattern;
    if (/^$|^!|(^|\/)\.\.(\/|$)/.test(glob))
      throw invalid(`protect: ${given} must name files inside the task's folder.`);
    return sign + posix.normalize(atAnyDepth(glob.replace(/\/+$/, '')));
  });
}

/** Which paths are protected. What defines the check comes first, and the last glob that matches a path decides. */
export class ProtectedPaths {
  private readonly rules: { glob: string; frees: boolean; matches(path: string): boolean }[];
  private readonly bases: string[];
  private readonly holdsSettings: (path: string) => boolean;

  constructor(
    globs: string[],
    private readonly defining: DefiningFiles,
  ) {
    const { scan } = load('picomatch') as typeof import('picomatch');
    this.rules = globs.map((signed) => {
      const glob = signed.replace(/^!/, '');
      return { glob, frees: glob !== signed, matches: globMatcher([glob, `${glob}/**`]) };
    });
    const bases = this.rules.flatMap(({ glob, frees }) => (frees ? [] : scan(glob).base));
    this.bases = [...bases, ...defining.files, ...defining.packages];
    this.holdsSettings = settingsMatcher(defining.settings ?? []);
  }

  /** How much of the file at this path is protected. */
  partOf(path: string): 'all' | Part[] | undefined {
    const rule = this.rules.findLast(({ matches }) => matches(path));
    if (rule) return rule.frees ? undefined : 'all';
    if (this.defining.files.includes(path)) return 'all';
    const parts: Part[] = this.defining.packages.includes(path) ? ['scripts'] : [];
    if (this.holdsSettings(path)) parts.push('settings');
    return parts.length > 0 ? parts : undefined;
  }

  mayBeIn(folder: string): boolean {
    if (this.defining.settings?.length && mayHoldSettings(folder)) return true;
    return this.bases.some((base) => !base || `${base}/`.startsWith(`${folder}/`) || folder.startsWith(`${base}/`));
  }

  /** The globs that protect none of these paths. */
  unmatchedBy(paths: string[]): string[] {
    return this.rules.flatMap(({ glob, frees, matches }) => (frees || paths.some(matches) ? [] : glob));
  }
}
