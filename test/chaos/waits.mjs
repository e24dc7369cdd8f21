// Runs tasks whose calls need approval and whose steps go in batches, and kills the supervisor at seeded instants.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { createRuntime } from '../../dist/src/index.js';
import { mockBatches } from '../support/mock-batches.mjs';
import { randomFrom } from './plan.mjs';
import { processesLeft, read } from './processes.mjs';
import { auditWaits, isAllowed } from './waits-audit.mjs';

const CLI = fileURLToPath(new URL('../../dist/src/frontends/cli/main.js', import.meta.url));
const TOOLS = fileURLToPath(new URL('../support/faulty-tools.mjs', import.meta.url));
const ORPHAN_MS = 5000;
/** A kill comes up to this long after what set it off. */
const KILL_DELAY_MS = 300;

const nameIn = (body) => /"(t\d+)"/.exec(JSON.stringify(body.messages))[1];
const stepOf = (body) => body.messages.filter(({ role }) => role === 'assistant').length;

function play(body) {
  const [name, told] = [nameIn(body), JSON.stringify(body.messages)];
  const usage = { input: Math.ceil(told.length / 4), output: 10 };
  const call = { id: 'call_0', name: 'effect', args: JSON.stringify({ line: name, lingerMs: 40 }) };
  if (stepOf(body) === 0) return { chunks: [], calls: [call], usage };
  const outcome = told.includes('The user refused') ? 'refused' : told.includes('may or may not') ? 'unsure' : 'wrote';
  return { chunks: [`<${name} ${outcome}>`], calls: [], usage };
}

/** Gives the rows to print, and the findings. `api` is the vendor's. */
export async function runWaits({ seed, tasks, kills, minutes }, api) {
  const random = randomFrom(seed);
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), 'offshoot-chaos-')));
  const names = Array.from({ length: tasks }, (_, index) => `t${index}`);
  const effects = () => read(join(cwd, 'effects.log')).split('\n').slice(0, -1);
  const injected = { kills: 0, 'vendor faults': 0, 'failed rows': 0 };
  let supervisor;
  let isStruck = false;

  /** Half of the kills come at the very moment, and the rest at any time soon after. */
  function mayKill(chance) {
    if (injected.kills >= kills || isStruck || random() >= chance) return;
    const target = supervisor;
    const kill = () => target.kill(random() < 0.8 ? 'SIGKILL' : 'SIGINT');
    isStruck = true;
    injected.kills++;
    if (random() < 0.5) kill();
    else setTimeout(kill, random() * KILL_DELAY_MS);
  }

  const failedOnce = new Set();
  const vendor = mockBatches(
    (body) => {
      const step = `${nameIn(body)} ${stepOf(body)}`;
      if (failedOnce.has(step) || random() > 0.05) return play(body);
      failedOnce.add(step);
      injected['failed rows']++;
      return random() < 0.5 ? { isExpired: true } : { status: 500 };
    },
    {
      onRequest(what) {
        // The first look at the list is the one that refuses a server up front.
        if (what === 'list') return undefined;
        mayKill(0.4);
        if (random() > 0.15) return undefined;
        injected['vendor faults']++;
        return [500, 429, 'hang up', 'hang up later'][Math.floor(random() * 4)];
      },
    },
  );
  const server = createServer(
    async (request, response) => (await vendor.handle(request, response)) || response.writeHead(404).end(),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const model = {
    api,
    baseUrl: `http://127.0.0.1:${server.address().port}/v1`,
    model: 'chaos',
    price: { input: 1, output: 1 },
  };
  writeFileSync(join(cwd, 'chaos.json'), JSON.stringify({ models: { default: model }, tools: [TOOLS] }));
  writeFileSync(join(cwd, 'tasks.jsonl'), names.map((prompt) => JSON.stringify({ prompt })).join('\n'));

  const person = await createRuntime({ cwd, agents: [] });
  const [answered, early, askedAgain, orphans] = [new Set(), [], [], []];
  let isOver = false;
  async function answerAll() {
    for (; !isOver; await sleep(100)) {
      for (const {
        id,
        arguments: { line: name },
      } of await person.questions()) {
        if (answered.has(name)) askedAgain.push(name);
        else if (effects().includes(name)) early.push(name);
        await person.answer(id, { allow: isAllowed(name) });
        answered.add(name);
        mayKill(kills / tasks);
      }
    }
  }

  const answering = answerAll();
  const deadline = Date.now() + minutes * 60_000;
  let args = [
    'run',
    'tasks.jsonl',
    '--config',
    'chaos.json',
    '--tier',
    'batch',
    '--approve',
    'effect',
    '--run-cost',
    '1000',
  ];
  let output;
  do {
    const env = { HOME: cwd, PATH: '/usr/bin:/bin' };
    const timeout = Math.max(1, deadline - Date.now());
    supervisor = spawn(process.execPath, [CLI, ...args, '--json'], {
      cwd,
      env,
      timeout,
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    isStruck = false;
    [output] = await Promise.all([text(supervisor.stdout), once(supervisor, 'exit')]);
    orphans.push(...(await processesLeft(cwd, ORPHAN_MS)));
    args = ['resume'];
  } while (isStruck && Date.now() < deadline);
  isOver = true;
  await answering;
  const { usage } = await person.status();
  await person.close();
  server.close().closeAllConnections();

  const results = output
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
  const paid = vendor.served.map(({ body }) => `${nameIn(body)} step ${stepOf(body)}`);
  const servedTokens = vendor.served.reduce((sum, { usage }) => sum + usage.input + usage.output, 0);
  const findings = {
    ...auditWaits({ names, results, effects: effects(), early, askedAgain, paid, usage, servedTokens }),
    'processes left': orphans,
  };
  const isSound = Object.values(findings).every((found) => found.length === 0);
  if (isSound) rmSync(cwd, { recursive: true });
  const faults = Object.entries(injected).map(([kind, count]) => `${count} ${kind}`);
  const unsure = results.filter(({ output }) => output.endsWith('unsure>')).length;
  const title = `${tasks} tasks in ${vendor.batches.length} batches; ${faults.join(', ')}; ${unsure} calls cut off`;
  return { title, findings, kept: isSound ? undefined : cwd };
}
