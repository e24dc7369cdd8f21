import { basename, isAbsolute, join } from 'node:path';
import { possiblePaths } from '../../util/files/digest.js';
import { type SimpleCommand, simpleCommands } from '../../workspace/tools/command-line.js';

/** The words of a command that may be paths, from the folder that it starts in. */
export interface NamedPaths {
  /** Its programs and their arguments. It matters if one of these does not exist. */
  words: string[];
  /** Pieces of those, as in `python -c "open('a')"`. */
  pieces: string[];
  /** What it plainly writes: files, folders and globs. */
  written: string[];
}

const WRITER = /^(tee|mv|cp|rm|touch|chmod|ln|truncate|patch|install|apply_patch|black|isort|rustfmt|fmt|format)$/;
const WRITING_FLAG = /^(-p?i|-w|--(in-place|write|fix))\b/;
/** Their `-i` and `-w` mean something else. */
const SEARCHER = /^([ef]?grep|rg|diff|wc|ls|git)$/;
/** A command may hold a whole document. */
const MAX_WORDS = 100;

export function namedPaths(line: string, env?: Record<string, string>): NamedPaths {
  const commands = simpleCommands(line, env).flatMap((command) => {
    // An agent's command often comes as `bash -c '…'`.
    const [program = '', flag = '', inner] = command.words;
    return /sh$/.test(program) && /^-\w*c$/.test(flag) && inner ? simpleCommands(inner, env) : command;
  });
  const placed = (pick: (command: SimpleCommand) => string[]): string[] => {
    const paths = commands.flatMap((command) =>
      possiblePaths(pick(command)).map((word) => (isAbsolute(word) ? word : join(command.folder, word))),
    );
    return [...new Set(paths)];
  };
  const all = ({ words, inputs, outputs }: SimpleCommand): string[] => [
    ...words.filter((word, n) => !word.startsWith('-') && (n > 0 || word.includes('/'))),
    ...inputs,
    ...outputs,
  ];
  return {
    words: placed((command) => all(command).filter((word) => !/\s/.test(word))).slice(0, MAX_WORDS),
    pieces: placed((command) => [...all(command), ...command.words.flatMap((word) => word.split(/[\s'"<>|;&=(),]+/))]),
    written: placed(({ words, outputs }) => [...outputs, ...(writesItsArguments(words) ? words.slice(1) : [])]),
  };
}

function writesItsArguments([program = '', ...args]: string[]): boolean {
  const name = basename(program);
  if (WRITER.test(name) || WRITER.test(args[0] ?? '')) return true;
  return !SEARCHER.test(name) && args.some((arg) => WRITING_FLAG.test(arg));
}
