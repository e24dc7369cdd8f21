import { Unreadable } from '../../src/contract/errors.js';
import type { ToolOutput } from '../../src/contract/message.js';
import { MAX_FILE_BYTES } from '../../src/util/files/io.js';
import { Access, type AccessScope } from '../../src/workspace/sandbox/access.js';
import { Arguments } from '../../src/workspace/tools/arguments.js';
import { FILE_TOOLS } from '../../src/workspace/tools/definitions.js';
import { glob } from './glob.js';
import { grep } from './grep.js';
import { readFile } from './read.js';
import { editFile, type WriteScope, writeFile } from './write.js';

export interface FileScope extends AccessScope, WriteScope {
  stop: { readonly signal: AbortSignal };
}

const TOOLS = new Map<
  string,
  (args: Arguments, access: Access, scope: FileScope) => string | ToolOutput | Promise<string>
>([
  ['read_file', readFile],
  ['glob', glob],
  ['grep', (args, access, { stop }) => grep(args, access, stop.signal)],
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

/** File calls are synchronous, since all of a host's threads share one small pool for asynchronous ones. */
export async function runFileTool(
  name: string,
  args: Record<string, unknown>,
  scope: FileScope,
): Promise<string | ToolOutput> {
  const tool = TOOLS.get(name);
  const definition = FILE_TOOLS.find((each) => each.name === name);
  if (!tool || !definition) throw new Error(`There is no file tool called ${name}.`);
  try {
    return await tool(new Arguments(definition.parameters, args), new Access(scope), scope);
  } catch (error) {
    const code = String((error as NodeJS.ErrnoException).code);
    const cause = CAUSES[code];
    const Failure = ['EACCES', 'EFBIG'].includes(code) ? Unreadable : Error;
    throw cause ? new Failure(`${String(args.path ?? args.pattern).slice(0, 300)} ${cause}.`) : error;
  }
}
