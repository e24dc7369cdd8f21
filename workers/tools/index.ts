import { MAX_FILE_BYTES } from '../../src/files/io.js';
import { Access, type AccessScope } from '../../src/sandbox/access.js';
import { Arguments } from '../../src/tools/arguments.js';
import { FILE_TOOLS } from '../../src/tools/definitions.js';
import { readFile } from './read.js';
import { glob, grep } from './search.js';
import { editFile, writeFile } from './write.js';

export interface FileScope extends AccessScope {
  /** Told of each file that is written, by its path from the child's folder. */
  changed(path: string): void;
}

const TOOLS = new Map<string, (args: Arguments, access: Access, changed: FileScope['changed']) => string>([
  ['read_file', readFile],
  ['glob', glob],
  ['grep', grep],
  ['write_file', writeFile],
  ['edit_file', editFile],
]);

const CAUSES: Record<string, string> = {
  ENOENT: 'does not exist. Use glob to find the right path',
  EISDIR: 'is a folder. Use glob to list it',
  ENOTDIR: 'goes through something that is not a folder',
  ENXIO: 'is not a regular file',
  ELOOP: 'is a link that leads nowhere',
  EACCES: 'is closed to this user',
  EFBIG: `is larger than the ${MAX_FILE_BYTES / 2 ** 20} MB that the file tools take`,
  ENAMETOOLONG: 'is too long a name',
  ERR_INVALID_ARG_VALUE: 'is not a valid path',
};

/** Synchronous, since all of a host's threads share one small pool for asynchronous file calls. */
export function runFileTool(name: string, args: Record<string, unknown>, scope: FileScope): string {
  const tool = TOOLS.get(name);
  const definition = FILE_TOOLS.find((each) => each.name === name);
  if (!tool || !definition) throw new Error(`There is no file tool called ${name}.`);
  try {
    return tool(new Arguments(definition.parameters, args), new Access(scope), (path) => scope.changed(path));
  } catch (error) {
    const cause = CAUSES[String((error as NodeJS.ErrnoException).code)];
    throw cause ? new Error(`${String(args.path ?? args.pattern).slice(0, 300)} ${cause}.`) : error;
  }
}
