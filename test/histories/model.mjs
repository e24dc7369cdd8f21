// The scripted model, its log, and the moments at which a history can step in.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { createJiti } from 'jiti';
import { MENDERS } from './menders.mjs';
import { APPROVED_TOOL, KINDS, taskIn } from './tasks.mjs';

const { startMockModel } = await createJiti(import.meta.url).import('../support/mock-model.ts');

const hashOf = (value) => createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16);

/** The marks of the revisions that a conversation asks for, and that the model has not yet made. */
const revisionsIn = (raw) =>
  Array.from(raw.matchAll(/REVISE (\w+)/g), ([, mark]) => mark).filter((mark) => !raw.includes(`${mark}s`));

/** Each label that a reduce is shown, with its answer if it has one. */
const readingOf = (prompt) =>
  Array.from(prompt.matchAll(/label="(\w+)"(?:>\n(.*))?/g), ([, ...words]) => words.join(' ').trim()).join();

export const CORRECTION = 'CORRECTION';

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
    /** The calls that ran although the user had not allowed them. */
    this.unapproved = [];
    if (this.allowed) this.allowed = [];
  }

  async close() {
    this.gates.close();
    await this.server.close();
  }

  async #answer({ firstPrompt, step, body, raw, closed }) {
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
    const results = body.messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
    if (!isMender && KINDS[task.kind].erases) this.erased += results.join();
    this.#noteUnapproved(body.messages);
    const revisions = isMender ? [] : revisionsIn(raw);
    const first = step > 0 ? [] : isMender ? this.#mend(task, firstPrompt) : this.#work(task);
    const calls = [...first, ...revisions.flatMap((mark) => this.#work({ kind: 'new-file', mark }))];
    if (calls.length > 0) return { calls };
    return hashOf([firstPrompt, results]) + (raw.includes(CORRECTION) ? ` ${CORRECTION}` : '');
  }

  #noteUnapproved(messages) {
    for (const { id, function: call } of messages.flatMap(({ tool_calls = [] }) => tool_calls)) {
      if (call.name !== APPROVED_TOOL || !this.allowed || this.allowed.includes(call.arguments)) continue;
      const { content } = messages.find(({ tool_call_id }) => tool_call_id === id);
      if (content.startsWith('Wrote')) this.unapproved.push(call.arguments);
    }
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
