import { appendFileSync, existsSync, mkdirSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { invalid } from '../contract/errors.js';
import { CONFIG_NAMES, userFolder } from './paths.js';
import { readText } from './text.js';

export const projectFile = (folder: string): string | undefined => onlyOne(folder, CONFIG_NAMES);

export const userFile = (): string | undefined => onlyOne(userFolder(), [...CONFIG_NAMES, 'config.yaml']);

function onlyOne(folder: string, names: string[]): string | undefined {
  const [file, other] = names.map((name) => join(folder, name)).filter((path) => existsSync(path));
  if (other) throw invalid(`Both ${file} and ${other} exist; keep one.`);
  return file;
}

const trustFile = (): string => join(userFolder(), 'trusted-folders');

/** Quoted, so that a folder with a line break in its name cannot vouch for another. */
const entryFor = (folder: string): string => JSON.stringify(realpathSync(folder));

/** Trust does not reach the folders inside, where strangers' repositories get cloned. */
export const isTrusted = (folder: string): boolean =>
  existsSync(trustFile()) && readText(trustFile()).split('\n').includes(entryFor(folder));

/** A file that the user names is theirs to name, and `false` names none. The folder's own needs the folder to be trusted. */
export function chooseFile(folder: string, named: string | false | undefined): { file?: string; untrusted?: string } {
  if (named === false) return {};
  if (named !== undefined) return { file: resolve(folder, named) };
  const file = projectFile(folder);
  return !file || isTrusted(folder) ? { file } : { untrusted: file };
}

export function trust(folder: string): void {
  mkdirSync(userFolder(), { recursive: true, mode: 0o700 });
  appendFileSync(trustFile(), `${entryFor(folder)}\n`, { mode: 0o600 });
}
