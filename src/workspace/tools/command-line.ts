import { isAbsolute, join } from 'node:path';

/** One program of a command line, with its quotes removed. */
export interface SimpleCommand {
  /** The program, and then its arguments. */
  words: string[];
  /** The files of `<`. */
  inputs: string[];
  /** The files of `>` and `>>`. */
  outputs: string[];
  /** Where the `cd`s before it lead, from the folder that the line starts in. */
  folder: string;
}

const TOKEN = /#.*|(\d*>&\d*-?|&?>>?\|?|\d+>>?|<+)|([;&|()`\n])|((?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\s;&|()`<>\\])+)/g;
const QUOTED_OR_VARIABLE = /\\(.)|'([^']*)'|"((?:\\.|[^"\\])*)"|\$\{?(\w+)\}?/g;
const ESCAPED_OR_VARIABLE = /\\([$`"\\])|\$\{?(\w+)\}?/g;

/** Reads a bash command line well enough to tell which files it names. It knows the variables of `env`, and those that it sets. */
export function simpleCommands(line: string, env: Record<string, string> = {}): SimpleCommand[] {
  const commands: SimpleCommand[] = [];
  const variables = { ...env };
  let command: SimpleCommand | undefined;
  let list: 'words' | 'inputs' | 'outputs' = 'words';
  for (const [, redirection, separator, word] of line.replaceAll('\\\n', '').matchAll(TOKEN)) {
    if (separator) command = undefined;
    if (word !== undefined) {
      if (!command) commands.push({ words: [], inputs: [], outputs: [], folder: folderAfter(commands.at(-1)) });
      command = commands.at(-1) as SimpleCommand;
      command[list].push(unquoted(word, variables));
      const [, name, value = ''] = /^(\w+)=(.*)/s.exec(command.words.length === 1 ? word : '') ?? [];
      if (name) variables[name] = unquoted(value, variables);
    }
    list = !redirection || redirection.includes('>&') ? 'words' : redirection.includes('<') ? 'inputs' : 'outputs';
  }
  return commands;
}

function folderAfter({ words: [program, to] = [], folder = '.' }: Partial<SimpleCommand> = {}): string {
  return program !== 'cd' || !to ? folder : isAbsolute(to) ? to : join(folder, to);
}

function unquoted(word: string, env: Record<string, string>): string {
  const expanded = (name: string, written: string): string => (Object.hasOwn(env, name) ? `${env[name]}` : written);
  return word.replace(
    QUOTED_OR_VARIABLE,
    (written, escaped?: string, single?: string, double?: string, name = '') =>
      escaped ??
      single ??
      double?.replace(
        ESCAPED_OR_VARIABLE,
        (inner, char?: string, variable = '') => char ?? expanded(variable, inner),
      ) ??
      expanded(name, written),
  );
}
