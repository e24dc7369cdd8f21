import { fork } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { processesLeft } from '../chaos/processes.mjs';

/** These only turn a hang into a failure. */
const HANG_MS = 120_000;
const ORPHAN_MS = 20_000;

/** One process that runs the build under test. It is started when it is first needed, and serves many histories. */
export class Offshoot extends EventEmitter {
  #started;
  #calls = 0;

  /** `gate` is the script by which its commands and checks wait for the history. */
  constructor(home, gate, settings) {
    super();
    Object.assign(this, { home, settings });
    mkdirSync(home);
    writeFileSync(join(home, 'gate'), gate);
  }

  /** Calls one of the methods in `driver.mjs`. */
  async call(method, ...args) {
    this.#started ??= this.#start();
    const { child, waiting } = await this.#started;
    const id = ++this.#calls;
    const { value, error } = await new Promise((resolve) => {
      const timer = setTimeout(() => resolve({ error: `${method} hangs.` }), HANG_MS);
      waiting.set(id, (reply) => resolve(reply, clearTimeout(timer)));
      child.send({ id, method, args }, (failure) => failure && waiting.get(id)?.({ error: 'Its process has died.' }));
    });
    waiting.delete(id);
    if (error) throw new Error(error);
    return value;
  }

  /** Ends its process with SIGKILL, or else lets it close. Gives the processes that outlive it. */
  async end(signal) {
    const { child, exited } = (await this.#started) ?? {};
    if (!child) return [];
    if (signal) child.kill(signal);
    else await this.call('close').then(() => child.disconnect());
    await exited;
    this.#started = undefined;
    return processesLeft(this.home, ORPHAN_MS);
  }

  /** While it lives, only its own Node processes may. */
  commandsLeft() {
    return processesLeft(this.home, ORPHAN_MS, (command) => !command.includes(process.execPath));
  }

  async #start() {
    const child = fork(new URL('./driver.mjs', import.meta.url), [JSON.stringify(this.settings)], {
      cwd: this.home,
      env: { HOME: this.home, PATH: '/usr/bin:/bin' },
      // A small process is quicker to fork.
      execArgv: ['--max-semi-space-size=2'],
    });
    const waiting = new Map();
    const exited = once(child, 'exit').then(() => {
      for (const answer of waiting.values()) answer({ error: 'Its process has died.' });
    });
    // Nobody waits for that: the task may have been killed meanwhile, or its process.
    const allow = (question) => child.send({ method: 'allow', args: [question] }, () => {});
    child.on('message', (message) => {
      if (message.hasAllResults) this.emit('results');
      else if (message.question) this.emit('question', message.question, () => allow(message.question));
      else waiting.get(message.id)?.(message);
    });
    await Promise.race([once(child, 'message'), exited]);
    return { child, waiting, exited };
  }
}
