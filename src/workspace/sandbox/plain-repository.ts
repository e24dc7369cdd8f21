import { lstatSync } from 'node:fs';
import { basename, join } from 'node:path';
import { entriesOf, readIfThere } from '../../util/files/io.js';

const PLAIN_ENTRY =
  /^((\w+_)?HEAD|COMMIT_EDITMSG|config|description|index|packed-refs|shallow|branches|hooks|info|logs|objects|refs)(\.lock)?$/;
const PLAIN_SETTING = new RegExp(
  `^\\s*(${[
    '\\[(core|user|extensions|(remote|branch) "[\\w./-]+")\\]',
    '(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|objectformat) = \\w+',
    '(name|email|fetch|merge|remote) = [^\\\\]*',
    'url = (?!.*::)[\\w/.][^\\\\]*',
  ].join('|')})?\\s*$`,
);

/**
 * Whether this is a `.git` folder as `git init` or `git clone` makes it: it names no program for git to run, and leads to
 * no other repository's files. Such a one is safe whoever made it.
 */
export function isPlainRepository(path: string): boolean {
  if (basename(path) !== '.git' || !lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) return false;
  const names = (folder: string): string[] => entriesOf(join(path, folder)).map(({ name }) => name);
  const config = readIfThere(join(path, 'config'));
  return (
    config.includes('repositoryformatversion') &&
    config.split('\n').every((line) => PLAIN_SETTING.test(line)) &&
    names('.').every((name) => PLAIN_ENTRY.test(name)) &&
    names('hooks').every((name) => name.endsWith('.sample')) &&
    !names('objects/info').some((name) => /alternates/i.test(name)) &&
    hasOnlyFiles(path)
  );
}

/** A folder that cannot be listed may hold anything. */
function hasOnlyFiles(folder: string): boolean {
  if ((lstatSync(folder, { throwIfNoEntry: false })?.mode ?? 0o500) % 0o1000 < 0o500) return false;
  return entriesOf(folder).every(
    (entry) => entry.isFile() || (entry.isDirectory() && hasOnlyFiles(join(folder, entry.name))),
  );
}
