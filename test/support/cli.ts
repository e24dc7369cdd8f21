import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const CLI = fileURLToPath(new URL('../../dist/src/frontends/cli/main.js', import.meta.url));

export interface Outcome {
  status: number | null;
  stdout: string;
  stderr: string;
  /** Standard output as JSON Lines. */
  // biome-ignore lint/suspicious/noExplicitAny: each command has its own shape
  readonly json: any[];
}

export interface Started {
  process: ChildProcessWithoutNullStreams;
  done: Promise<Outcome>;
  /** Resolves once a stream holds the text, and rejects if the command ends first. */
  printed(text: string | RegExp, stream?: 'stdout' | 'stderr'): Promise<void>;
}

export interface CommandOptions {
  /** With null, standard input stays open. */
  input?: string | null;
  env?: Record<string, string>;
  cwd?: string;
  /** Runs it under a pseudo-terminal, whose screen becomes `stdout`. */
  terminal?: boolean;
}

/** A working folder and a home folder that last for one test, and the built command line to run in them. */
export function project(files: Record<string, string | Buffer | object> = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'offshoot-test-')));
  const [cwd, home] = [join(root, 'work'), join(root, 'home')];
  const running = new Set<Started>();
  onTestFinished(async () => {
    for (const command of running) command.process.kill('SIGKILL');
    await Promise.all([...running].map(({ done }) => done));
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  });

  /** `~/` is the home folder. An array is written as JSON Lines, and any other object as JSON. */
  function write(name: string, content: string | Buffer | object) {
    const path = name.startsWith('~/') ? join(home, name.slice(2)) : join(cwd, name);
    const isRaw = typeof content === 'string' || Buffer.isBuffer(content);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(
      path,
      isRaw
        ? content
        : [content]
            .flat()
            .map((line) => `${JSON.stringify(line)}\n`)
            .join(''),
    );
    return path;
  }

  function start(args: string[], options: CommandOptions = {}): Started {
    const words = [process.execPath, CLI, ...args];
    const line = `exec ${words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ')}`;
    return launch(options.terminal ? ['script', '-qefc', line, '/dev/null'] : words, options);
  }

  /** For a line with pipes or redirections, in which `offshoot` is the built command. */
  const shell = (line: string, options: CommandOptions = {}) =>
    launch(['bash', '-c', `offshoot() { node '${CLI}' "$@"; }; ${line}`], options);

  function launch([file = '', ...rest]: string[], { input = '', ...options }: CommandOptions): Started {
    const env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: home, ...options.env };
    const child = spawn(file, rest, { cwd: options.cwd ?? cwd, env });
    const started = watch(child);
    child.stdin.on('error', () => {});
    if (input !== null) child.stdin.end(input);
    running.add(started);
    void started.done.then(() => running.delete(started));
    return started;
  }

  for (const folder of [cwd, home]) mkdirSync(folder);
  for (const [name, content] of Object.entries(files)) write(name, content);
  return {
    cwd,
    home,
    write,
    start,
    shell,
    run: (args: string[], options?: CommandOptions) => start(args, options).done,
  };
}

function watch(child: ChildProcessWithoutNullStreams): Started {
  const seen = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      seen[name] += text;
    });
  }
  const done = once(child, 'close').then(([status]) => ({
    status,
    ...seen,
    get json() {
      return seen.stdout.split('\n').flatMap((line) => (line ? JSON.parse(line) : []));
    },
  }));
  const printed = (text: string | RegExp, stream: 'stdout' | 'stderr' = 'stdout') =>
    new Promise<void>((resolve, reject) => {
      const check = () =>
        (typeof text === 'string' ? seen[stream].includes(text) : text.test(seen[stream])) && resolve();
      child[stream].on('data', check);
      check();
      void done.then(() => reject(new Error(`It ended without printing ${text}:\n${seen.stdout}\n${seen.stderr}`)));
    });
  return { process: child, done, printed };
}
