import { accessSync, constants, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { TaskFormat } from '../../config/tasks/format.js';
import { invalid } from '../../contract/errors.js';
import { DATA_TYPES, formatToWrite } from '../../output/file.js';
import { attempt } from '../../util/errors.js';
import { realOrSame } from '../../util/files/paths.js';
import type { OutputFlags } from './flags.js';

export interface OutputFile {
  name: string;
  /** With no link in it. */
  path: string;
  /** Nothing for plain text. */
  format: TaskFormat | undefined;
}

/** The file of `--output`. Ask before anything is spent, since this throws if it could not be written. */
export function outputFileOf(flags: OutputFlags, taskFile: string | undefined): OutputFile | undefined {
  const { output: name } = flags;
  if (name === undefined) return undefined;
  const refusal = (why: string): Error => invalid(`--output: ${name} ${why}.`);
  if (name === '-' || name === '')
    throw invalid('--output takes the name of a file. For standard output, leave it out.');
  const format = formatToWrite(name);
  if (!format && flags.join) throw refusal(`would be plain text. For --join, name a ${DATA_TYPES} file`);
  const path = realOrSame(resolve(name));
  const [folder, old] = [dirname(path), path].map((each) => attempt(() => statSync(each)));
  if (!folder?.isDirectory()) throw refusal('is in a folder that does not exist');
  if (old && !old.isFile()) throw refusal(old.isDirectory() ? 'is a folder' : 'is not a regular file');
  if (![dirname(path), ...(old ? [path] : [])].every(isWritable)) throw refusal('cannot be written: permission denied');
  const tasks = old && taskFile !== undefined && attempt(() => statSync(taskFile === '-' ? '/dev/stdin' : taskFile));
  if (tasks && tasks.ino === old.ino && tasks.dev === old.dev) throw refusal('holds the tasks. Name another file');
  return { name, path, format };
}

const isWritable = (path: string): boolean => attempt(() => accessSync(path, constants.W_OK) ?? true) === true;
