import { fork } from 'node:child_process';
import { EventEmitter, once } from 'node:events';

/** Starts the model's process. `events` carries its `mark` and `held` messages. */
export async function startModel() {
  const server = fork(new URL('server.mjs', import.meta.url));
  const events = new EventEmitter();
  server.on('message', (message) => events.emit(message.type, message));
  const [{ url }] = await once(events, 'listening');
  async function ask(type, fields) {
    server.send({ type, ...fields });
    return (await once(events, type))[0];
  }
  // Waits, since its CPU time would otherwise be reaped during the next trial.
  async function close() {
    server.kill();
    await once(server, 'exit');
  }
  return { url, events, ask, close };
}
