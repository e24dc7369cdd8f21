// The mock model, in a process of its own. The runner gives it a plan for each trial, and hears how far that has come.
import { createServer } from 'node:http';
import { now } from '../harness/clock.mjs';
import { pageOf } from '../workload.mjs';
import { nextMove } from './script.mjs';
import { chatReply, messagesReply } from './wire.mjs';

let plan;
let tally;
let held;
let cpuBefore;

function respond(request, response, bytes) {
  tally.firstRequestAt ??= now();
  tally.requests++;
  const body = JSON.parse(bytes);
  const move = nextMove(body, plan);
  const isChildsAnswer = move.role === 'row' || (move.role === 'child' && move.calls.length === 0);
  if (move.role === 'child' && bytes.length < (plan.historyBytes ?? 0)) throw new Error('A fork lacks its history.');
  if (plan.streams !== undefined && plan.streams !== Boolean(body.stream))
    throw new Error('It streams when it should not, or the reverse.');

  const trickles = plan.callMs !== undefined && body.stream;

  function send() {
    if (response.destroyed) return;
    const reply = request.url.includes('/messages') ? messagesReply : chatReply;
    const parts = reply(move, Math.ceil(bytes.length / 4), body.stream, trickles);
    response.writeHead(200, { 'content-type': body.stream ? 'text/event-stream' : 'application/json' });
    if (trickles) return trickle(response, parts, ended);
    response.cork();
    for (const part of parts) response.write(part);
    response.end();
    ended();
  }

  function ended() {
    if (!isChildsAnswer) return;
    tally.lastAnswerAt = now();
    if (plan.marks.includes(++tally.answers)) process.send({ type: 'mark', answers: tally.answers, at: now() });
  }

  if (isChildsAnswer && held) {
    if (held.push(send) === plan.hold) process.send({ type: 'held' });
  } else if (!trickles && (plan.callMs ?? plan.delayMs)) setTimeout(send, plan.callMs ?? plan.delayMs);
  else send();
}

/** Spreads the parts evenly over the call's time. If this process falls behind, it sends all that are due. */
function trickle(response, parts, ended) {
  const [began, gapMs] = [now(), plan.callMs / parts.length];
  let sent = 0;
  const timer = setInterval(() => {
    const due = Math.max(sent + 1, Math.floor((now() - began) / gapMs));
    const text = parts.slice(sent, due).join('');
    sent = due;
    if (sent < parts.length && !response.destroyed) return void response.write(text);
    clearInterval(timer);
    response.end(text);
    ended();
  }, gapMs);
}

const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
  if (request.method === 'GET' && plan.tool === 'fetch') return void response.end(pageOf(plan.origin + request.url));
  if (request.method !== 'POST') return void response.writeHead(404).end();
  const parts = [];
  request.on('data', (part) => parts.push(part));
  request.on('end', () => {
    try {
      respond(request, response, Buffer.concat(parts));
    } catch (error) {
      tally.fault ??= error.message.slice(0, 500);
      response.writeHead(400, { 'content-type': 'application/json' });
      response.end(JSON.stringify({ error: { message: tally.fault } }));
    }
  });
});

const COMMANDS = {
  plan(message) {
    plan = { ...message.plan, origin: `http://127.0.0.1:${server.address().port}` };
    tally = { requests: 0, answers: 0 };
    held = plan.hold ? [] : undefined;
    cpuBefore = process.cpuUsage();
  },
  /** Never answers what it holds. */
  drop() {
    held = [];
  },
  release() {
    for (const send of held) send();
    held = undefined;
  },
  tally() {
    const { user, system } = process.cpuUsage(cpuBefore);
    return { ...tally, cpuMs: (user + system) / 1000 };
  },
};

process.on('message', (message) => process.send({ type: message.type, ...COMMANDS[message.type](message) }));
process.on('disconnect', () => process.exit());
server.listen({ port: 0, host: '127.0.0.1', backlog: 16_384 }, () =>
  process.send({ type: 'listening', url: `http://127.0.0.1:${server.address().port}/v1` }),
);
