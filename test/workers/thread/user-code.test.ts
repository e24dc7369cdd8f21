import { createRequire } from 'node:module';
import { expect, it } from 'vitest';
import { call, setUp } from '../../support/runtime.js';
import { eventually, gate } from '../../support/script.js';

const TOOLS = `
import { createRequire } from 'node:module';
import { threadId } from 'node:worker_threads';

const undici = () => createRequire(import.meta.url)(${JSON.stringify(createRequire(import.meta.url).resolve('undici'))});
const mine = Object.assign(() => {}, { isMine: true });
process.env.AT_LOAD = 'set';
globalThis.atLoad = 'set';

export default [{ name: 'evaluate', description: '', execute: async ({ code }) => ({ threadId, value: await eval(code) }) }];`;

/** A child evaluates each piece of code in a step of its own. The one at `null` waits for `held` instead. */
async function start() {
  const held = gate();
  const script = async ({ prompt, step, body }) => {
    const pieces = JSON.parse(prompt);
    if (pieces[step] === null) await held.opened;
    const results = body.messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
    return step < pieces.length ? call('evaluate', { code: pieces[step] ?? '0' }) : `[${results.join()}]`;
  };
  const { run, model } = await setUp(script, { files: { 'tools.mjs': TOOLS }, tools: ['tools.mjs'] });
  const evaluate = async (...pieces) => JSON.parse((await run(JSON.stringify(pieces))).output);
  return { evaluate, held, model };
}

it("a child's variables follow it to another thread, and reach no child on the one that it left", async () => {
  const { evaluate, held, model } = await start();
  const read = '[process.env.TENANT, process.env.AT_LOAD]';
  const first = evaluate('process.env.TENANT = "a"; delete process.env.AT_LOAD', read, null, read);
  await eventually(() => expect(model.requests).toHaveLength(3));
  // Its timer ends that thread.
  const [second] = await evaluate(`setInterval(() => {}, 1000); ${read}`);
  held.open();
  const [, before, , after] = await first;
  const [third] = await evaluate(read);

  expect([before, second, after, third].map(({ value }) => value)).toEqual([
    ['a', null],
    [null, 'set'],
    ['a', null],
    [null, 'set'],
  ]);
  expect([second.threadId, third.threadId]).toEqual([before.threadId, after.threadId]);
  expect(after.threadId).not.toBe(before.threadId);
});

it.each([
  ['globalThis.tenant', 'mine'],
  ['globalThis.atLoad', 'mine'],
  ['globalThis[Symbol.for("tenant")]', 'mine'],
  ['globalThis.fetch', 'mine'],
  ['globalThis.Headers', 'mine'],
  ['globalThis.performance', 'mine'],
  ['console.log', 'mine'],
  ['process.stdout.write', 'mine'],
  ['process.env', '{ isMine: true }'],
  ['process.exitCode', '3', 'process.exitCode === 3'],
  ['Error.prepareStackTrace', 'mine'],
  ['Date.now', 'mine'],
  ['Math.random', 'mine'],
  ['JSON.tenant', 'mine'],
  ['Object.prototype[Symbol.for("tenant")]', 'mine'],
])('what a child assigns to %s holds for it, and for no other child', (target, value, isSet = `${target}?.isMine`) =>
  expectOwn(`${target} = ${value}`, isSet),
);

it.each([
  ['process.on("warning", mine)', 'process.listeners("warning").includes(mine)'],
  ['process.removeAllListeners("uncaughtException")', '!process.listenerCount("uncaughtException")'],
  ['delete globalThis.atLoad', '!globalThis.atLoad'],
  ['globalThis.tenant = mine; new Headers()', 'globalThis.tenant'],
  ...['', 'await fetch("data:,");'].map((before) => [
    `(async () => { ${before} undici().setGlobalDispatcher(Object.assign(new (undici().Agent)(), { isMine: true })) })()`,
    'globalThis[Symbol.for("undici.globalDispatcher.1")]?.isMine',
  ]),
])('%s holds for its child, and for no other', (change, isSet) => expectOwn(change, isSet));

async function expectOwn(change, isSet) {
  const { evaluate } = await start();
  const [, own] = await evaluate(`Promise.resolve(eval(${JSON.stringify(change)})).then(() => 0)`, `!!(${isSet})`);
  const [next] = await evaluate(`!!(${isSet})`);
  expect([own.value, next.value]).toEqual([true, false]);
}

it("Node's own globals, a patch that is taken back and a variable cost no thread", async () => {
  const { evaluate } = await start();
  const pieces = [
    'new Headers().has("a")',
    'fetch("data:,").then(({ ok }) => ok)',
    '[crypto.randomUUID(), performance.now(), Buffer.from("a"), new TextEncoder(), new Blob([])].length',
    'console.log("a")',
    '{ const { now } = Date; Date.now = mine; Date.now = now; process.on("exit", mine).off("exit", mine); 0 }',
    'process.env.TENANT = "a"',
  ];
  const threads = new Set();
  for (const piece of pieces) threads.add((await evaluate(piece))[0].threadId);
  const [last] = await evaluate('globalThis.atLoad');
  expect([threads.add(last.threadId).size, last.value]).toEqual([1, 'set']);
});
