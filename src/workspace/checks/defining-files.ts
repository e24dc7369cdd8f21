import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Check, DefiningFiles } from '../../contract/check.js';
import { attempt } from '../../util/errors.js';
import { isBinary, readIfThere } from '../../util/files/io.js';
import { isWithin, realOrSame, upFrom } from '../../util/files/paths.js';
import { shellWord } from '../../util/text.js';
import type { Access } from '../sandbox/access.js';
import { walk } from '../sandbox/walk.js';
import { simpleCommands } from '../tools/command-line.js';
import { scriptsIn } from './package-scripts.js';
import { isTestFile, settingsMatcher, settingsOfRunnersIn } from './runner-settings.js';

/** What comes before the program that is really run. */
const PREFIX =
  /^(\w+=.*|-.*|[\d.]+[smh]?|[!{]|if|then|else|elif|do|while|until|env|exec|command|time|timeout|nice|npx|cross-env|xvfb-run|uv|poetry|pipenv|bundle|run)$/s;
const SHELL = /^((ba|da|z|k)?sh|source|\.)$/;
const INTERPRETER = /^(node|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|php|lua|Rscript|bats)$/;
/** With one of these, an interpreter runs no file: it only reads one, or is given its code in another way. */
const RUNS_NO_FILE = /^(-[cemlp]|--(check|eval|print)|check|lint|fmt|build)$/;
const TAKES_A_VALUE = /^(-[rWXI]|--(require|import|loader))$/;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun)$/;
const IN_WORKSPACES = /^(-w|-ws|-r|-F|--workspaces?|--recursive|--filter|workspaces?)(=|$)/;
const MAKEFILES = ['GNUmakefile', 'makefile', 'Makefile'];

/** The files in a child's folder that say what its check does: the scripts, `package.json` and Makefile that it runs, and its test runner's settings. */
export function definingFiles({ script, env }: Pick<Check, 'script' | 'env'>, access: Access): DefiningFiles {
  const search = new Search(access, env);
  search.inLine(script, access.root);
  const shown = (paths: Set<string>): string[] =>
    [...paths].flatMap((path) => (isWithin(access.root, path) ? access.show(path) : []));
  const files = shown(search.files);
  const texts = [script, ...search.lines, ...files.map((file) => readIfThere(join(access.root, file)))];
  const settings = settingsOfRunnersIn(texts.join('\n'));
  return { files, packages: shown(search.packages), ...(settings.length > 0 && hasTests(access) && { settings }) };
}

function hasTests(access: Access): boolean {
  for (const { path } of walk(access, access.root)) if (isTestFile(access.show(path))) return true;
  return false;
}

/** The same without these files, which are a task's own to change. */
export function withoutSubjects({ files, packages, settings }: DefiningFiles, subjects: string[]): DefiningFiles {
  return {
    files: files.filter((path) => !subjects.includes(path)),
    packages,
    settings: settings?.filter((name) => !subjects.some(settingsMatcher([name]))),
  };
}

/** The command lines of the `package.json` scripts that a check runs. */
export function scriptsRunBy({ script, env }: Pick<Check, 'script' | 'env'>, access: Access): string[] {
  const search = new Search(access, env);
  search.inLine(script, access.root);
  return search.lines;
}

class Search {
  readonly files = new Set<string>();
  readonly packages = new Set<string>();
  readonly lines: string[] = [];
  private readonly followed = new Set<string>();
  private hasRunSomething = false;

  constructor(
    private readonly access: Access,
    private readonly env: Record<string, string>,
  ) {}

  inLine(line: string, start: string): void {
    for (const { words, inputs, folder } of simpleCommands(line, this.env)) {
      const at = words.findIndex((word) => !PREFIX.test(word));
      const [program, ...args] = at < 0 ? [] : words.slice(at);
      if (program && program !== 'cd') this.inCommand(program, [...args, ...inputs], resolve(start, folder));
    }
  }

  private inCommand(program: string, args: string[], folder: string): void {
    const name = basename(program);
    if (program.includes('/')) this.addScript(resolve(folder, program));
    if (/^g?make$/.test(name)) this.inMake(args, folder);
    if (SHELL.test(name)) this.inShell(args, folder);
    if (INTERPRETER.test(name)) this.inInterpreter(args, folder);
    if (PACKAGE_MANAGER.test(name) || (name === 'node' && args.includes('--run'))) this.inPackages(args, folder);
    this.hasRunSomething = true;
  }

  private inShell(args: string[], folder: string): void {
    const at = args.findIndex((arg, n) => !/^[-+]/.test(arg) && !/^-\w*o$/.test(args[n - 1] ?? ''));
    const has = (flag: string): boolean => args.slice(0, at).some((arg) => /^-\w+$/.test(arg) && arg.includes(flag));
    const first = args[at];
    if (first === undefined || has('n')) return;
    if (has('c')) this.inLine(first, folder);
    else this.addScript(resolve(folder, first));
  }

  private inInterpreter(args: string[], folder: string): void {
    for (const [n, arg] of args.entries()) {
      if (RUNS_NO_FILE.test(arg)) return;
      if (arg.startsWith('-') || TAKES_A_VALUE.test(args[n - 1] ?? '')) continue;
      // What follows a script are its arguments.
      if (this.addScript(resolve(folder, arg)) && !args.includes('--test')) return;
    }
  }

  private inMake(args: string[], start: string): void {
    const folder = resolve(start, flagValue(args, ['-C', '--directory']) ?? '.');
    const given = flagValue(args, ['-f', '--file', '--makefile']);
    const usual = MAKEFILES.map((name) => join(folder, name));
    if (given) this.addScript(resolve(folder, given));
    // All three names count, since a new file of an earlier one would be run instead.
    else if (usual.some((path) => this.addScript(path))) for (const path of usual) this.files.add(path);
  }

  private inPackages(args: string[], start: string): void {
    const folder = resolve(start, flagValue(args, ['-C', '--prefix', '--cwd', '--dir']) ?? '.');
    const nearest = upFrom(folder)
      .map((each) => join(each, 'package.json'))
      .find(isFile);
    const own = args.slice(0, args.includes('--') ? args.indexOf('--') : undefined);
    const below = own.some((arg) => IN_WORKSPACES.test(arg)) ? [...walk(this.access, this.access.root)] : [];
    const names = own.map((arg) => (arg === 't' ? 'test' : arg)).flatMap((name) => [`pre${name}`, name, `post${name}`]);
    for (const file of [nearest, ...below.map(({ real }) => real)]) {
      if (!file || basename(file) !== 'package.json') continue;
      this.packages.add(realOrSame(file));
      // Its `script-shell` says what runs the scripts.
      if (file === nearest) this.files.add(join(realOrSame(dirname(file)), '.npmrc'));
      const scripts = scriptsIn(readIfThere(realOrSame(file)));
      for (const name of names) {
        const line = scripts[name];
        if (typeof line !== 'string' || this.followed.has(`${file} ${name}`)) continue;
        this.followed.add(`${file} ${name}`);
        this.lines.push(`cd ${shellWord(dirname(file))}; ${line}`);
        this.inLine(line, dirname(file));
      }
    }
  }

  /** Says whether it is a file. One that is not there yet is the child's to write, and one that is built is no script. */
  private addScript(path: string): boolean {
    if (!isFile(path)) return false;
    const real = realOrSame(path);
    if (!isWithin(this.access.root, real) || isCompiled(real)) return true;
    if (this.hasRunSomething && this.isIgnored(real)) return true;
    this.files.add(real).add(join(realOrSame(dirname(path)), basename(path)));
    return true;
  }

  private isIgnored(file: string): boolean {
    const depth = this.access.show(file).split('/').length;
    for (const { real } of walk(this.access, this.access.root, { depth })) if (real === file) return false;
    return true;
  }
}

const isFile = (path: string): boolean => attempt(() => statSync(path).isFile()) ?? false;

function isCompiled(file: string): boolean {
  const start = Buffer.alloc(512);
  const fd = openSync(file, 'r');
  try {
    return isBinary(start.subarray(0, readSync(fd, start)));
  } finally {
    closeSync(fd);
  }
}

function flagValue(args: string[], flags: string[]): string | undefined {
  for (const [n, arg] of args.entries()) {
    const [flag = '', value] = arg.split(/=(.*)/s);
    if (flags.includes(flag)) return value ?? args[n + 1];
  }
  return undefined;
}
