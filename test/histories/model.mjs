// The scripted model, its log, and the moments at which a history can step in.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { createJiti } from 'jiti';
import { MENDERS } from './menders.mjs';
import { KINDS, taskIn } from './tasks.mjs';

const { startMockModel } = await createJiti(import.meta.url).import('../support/mock-model.ts');

const hashOf = (value) => createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16);

/** Each label that a reduce is shown, with its answer if it has one. */
const readingOf = (prompt) =>
  Array.from(prompt.matchAll(/label="(\w+)"(?:>\n(.*))?/g), ([, ...words]) => words.join(' ').trim()).join();

export class Model {
  async start() {
    this.server = await startMockModel((request) => this.#answer(request));
    this.gates = createServer((socket) => {
      socket.on('error', () => {});
      socket.once('data', (moment) => this.reach(String(moment).trim()).then(() => socket.end('\n')));
    });
    await once(this.gates.listen(0, '127.0.0.1'), 'listening');
    /** `. ~/gate MOMENT` waits there for the history. It starts no process. */
    this.gate = `exec 3<>/dev/tcp/127.0.0.1/${this.gates.address().port}; echo $1 >&3; read -r <&3; exec 3>&-\n`;
    return this;
  }

  reset(mender) {
    this.server.requests.length = 0;
    Object.assign(this, { mender, samples: 0, tokens: new Map(), isAside: false, reach: async () => {} });
    /** Each call that it has answered. */
    this.log = [];
    /** All that a task saw in a file before it deleted that. */
    this.erased = '';
  }

  async close() {
    this.gates.close();
    await this.server.close();
  }

  async #answer({ firstPrompt, results, step, body, closed }) {
    const isReader = firstPrompt.startsWith('REDUCE');
    const task = isReader ? { mark: 'reduce' } : taskIn(firstPrompt);
    const isMender = !isReader && !firstPrompt.startsWith('TASK');
    if (!this.isAside) {
      let hasHungUp = false;
      closed.then(() => (hasHungUp = true));
      await this.reach(isMender ? 'mender' : isReader ? 'reader' : 'model');
      if (hasHungUp) return 'Too late.';
      this.log.push({ ...task, isMender, step, asked: hashOf(body.messages) });
    }
    if (isReader) return readingOf(firstPrompt);
    if (!isMender && KINDS[task.kind].erases) this.erased += results.join();
    const calls = step > 0 ? [] : isMender ? this.#mend(task, firstPrompt) : this.#work(task);
    return calls.length > 0 ? { calls } : hashOf([firstPrompt, results]);
  }

  #work(task) {
    const token = `${task.mark}s${++this.samples}`;
    if (!this.isAside) this.tokens.set(task.mark, token);
    return KINDS[task.kind].calls({ ...task, token });
  }

  #mend({ mark }, prompt) {
    const files = /These files conflict: (.*?)\. Resolve/.exec(prompt)?.[1].split(', ') ?? [];
    const token = new RegExp(`${mark}s\\d+`).exec(prompt)?.[0] ?? this.tokens.get(mark);
    const command = MENDERS[this.mender]({ files, mark, token, isSecondTry: prompt.includes('An earlier try') });
    return [{ name: 'bash', args: { command } }];
  }
}
