// A fork inherits finished turns, and dsh's headless mode has only one. So its root is given two over JSON-RPC.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { check, promptOf } from '../workload.mjs';
import { finish, spec } from './script.mjs';

const dsh = spawn(spec.dsh[0], spec.dsh.slice(1), { stdio: ['pipe', 'pipe', 'inherit'] });
let id = 0;
const send = (method, params) => dsh.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: ++id, method, params })}\n`);
const prompts = [`${promptOf('seed', 0)} `.padEnd(spec.historyBytes, 'so far '), promptOf('parent', 0)];
let answer;

function next() {
  const text = prompts.shift();
  if (text) send('session/prompt', { sessionId: 'root', contentBlocks: [{ type: 'text', text }] });
  else send('shutdown');
}

send('initialize', { cwd: process.cwd(), provider: 'deepseek-official', model: 'deepseek-v4-flash' });
for await (const line of createInterface(dsh.stdout)) {
  const { id, error, params } = JSON.parse(line);
  if (error) throw new Error(error.message);
  if (id === 1) next();
  const event = params?.sessionId === 'root' && params.event;
  if (event?.type === 'assistant/message') answer = event.data.message.content.map(({ text }) => text).join('');
  if (event?.type === 'turn/end') {
    check(0, answer, JSON.stringify(event.data));
    next();
  }
}
finish({ checked: prompts.length === 0 ? 1 : 0 });
