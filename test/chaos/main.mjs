// Runs thousands of children from the command line under seeded faults, and checks what is promised from outside.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { audit, tokensOf } from './audit.mjs';
import { startModel } from './model.mjs';
import { makePlan } from './plan.mjs';
import { processesLeft, read } from './processes.mjs';
import { runWaits } from './waits.mjs';

const CLI = fileURLToPath(new URL('../../dist/src/frontends/cli/main.js', import.meta.url));
const TOOLS = fileURLToPath(new URL('../support/faulty-tools.mjs', import.meta.url));
const ORPHAN_MS = 5000;

const defaults = { seed: 1, children: 10_000, faults: 500, minutes: 30 };
const { values } = parseArgs({
  options: Object.fromEntries(Object.keys(defaults).map((name) => [name, { type: 'string' }])),
});
const options = Object.fromEntries(
  Object.entries(defaults).map(([name, value]) => [name, Number(values[name] ?? value)]),
);
const plan = makePlan(options);
const cwd = realpathSync(mkdtempSync(join(tmpdir(), 'offshoot-chaos-')));
const env = { HOME: cwd, PATH: '/usr/bin:/bin' };
const injected = {
  tool: plan.toolFaults,
  model: 0,
  host: 0,
  supervisor: 0,
  suspension: 0,
  outage: 0,
  'revoked key': 0,
};
const SIGNALS = { supervisor: 'SIGKILL', suspension: 'SIGINT' };
let supervisor;

function killHost() {
  const children = read(`/proc/${supervisor.pid}/task/${supervisor.pid}/children`).split(' ');
  const hosts = children.filter((pid) => pid && read(`/proc/${pid}/cmdline`).includes('/workers/host/'));
  try {
    return hosts.length > 0 && process.kill(Number(hosts[injected.host % hosts.length]), 'SIGKILL');
  } catch {
    return false;
  }
}

let struckAt = -1;
const model = await startModel((answers) => {
  const [next] = plan.schedule;
  // A fault waits for the run to have recovered from the one before it, so that each has something to strike.
  if (!next || next.after > answers || answers === struckAt || supervisor.killed) return undefined;
  const kind = next.fault in injected ? next.fault : 'model';
  if (kind === 'host' && !killHost()) return undefined;
  if (kind in SIGNALS) supervisor.kill(SIGNALS[kind]);
  struckAt = answers;
  injected[kind]++;
  plan.schedule.shift();
  return kind === 'host' || kind in SIGNALS ? undefined : next.fault;
});

writeFileSync(join(cwd, 'tasks.jsonl'), plan.tasks.map((task) => JSON.stringify(task)).join('\n'));
const models = { default: { baseUrl: model.url, model: 'chaos', stallTimeout: '3s' } };
writeFileSync(
  join(cwd, 'chaos.json'),
  JSON.stringify({ models, tools: [TOOLS], delegate: true, runBudget: { children: plan.children } }),
);

/** A line that a kill cut short was never given to anyone. */
const lines = (output) => output.split('\n').slice(0, -1);
const printed = [];
const orphans = new Set();
const started = Date.now();
let isOutOfTime = false;
const limit = setTimeout(() => {
  isOutOfTime = true;
  supervisor.kill('SIGTERM');
}, options.minutes * 60_000);
for (let args = ['run', 'tasks.jsonl', '--config', 'chaos.json']; args; ) {
  supervisor = spawn(process.execPath, [CLI, ...args, '--json'], { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
  const [output, errors, [status]] = await Promise.all([
    text(supervisor.stdout),
    text(supervisor.stderr),
    once(supervisor, 'exit'),
  ]);
  printed.push(lines(output).map((line) => JSON.parse(line)));
  for (const orphan of await processesLeft(cwd, ORPHAN_MS)) orphans.add(orphan);
  // A retry that a kill cut short may not have been stored, so it is asked for until a supervisor ends by itself.
  const retries = model.renewKey() || (supervisor.killed && args.includes('--retry'));
  args = !isOutOfTime && (retries || supervisor.killed) && ['resume', ...(retries ? ['--retry', 'error'] : [])];
  if (!args && status !== 0 && status !== 1) console.error(errors);
}
clearTimeout(limit);
model.close();

const ask = (command) =>
  lines(
    execFileSync(process.execPath, [CLI, command, '--json'], { cwd, env, encoding: 'utf8', maxBuffer: 2 ** 30 }),
  ).map((line) => JSON.parse(line));
const listed = ask('list');
const [{ usage }] = ask('status');
const effects = lines(read(join(cwd, 'effects.log')));
const findings = {
  ...audit({ plan, printed, listed, effects, usage, seen: model.seen }),
  'processes left': [...orphans],
};

function print(rows, findings) {
  const found = Object.entries(findings).map(([name, found]) => [
    name,
    [found.length, ...found.slice(0, 5)].join('\n    '),
  ]);
  for (const [name, value] of [...rows, ...found]) console.log(name.padEnd(40), value);
}

const faults = Object.values(injected).reduce((sum, count) => sum + count);
const rows = [
  ['children', `${listed.length} (seed ${options.seed}, ${Math.round((Date.now() - started) / 1000)} s)`],
  [
    'faults injected',
    `${faults} (${Object.entries(injected)
      .map(([kind, count]) => `${count} ${kind}`)
      .join(', ')})`,
  ],
  ['tokens', `${tokensOf(usage)} charged, ${model.seen.tokens} served`],
];
print(rows, findings);
if (Object.values(findings).every((found) => found.length === 0) && plan.schedule.length === 0)
  rmSync(cwd, { recursive: true });
else {
  console.log(`Failed, with ${plan.schedule.length} faults never injected. The run is kept in ${cwd}`);
  process.exitCode = 1;
}

const waits = { ...options, tasks: Math.ceil(options.children / 10), kills: Math.ceil(options.faults / 6) };
for (const api of ['anthropic', 'openai-chat']) {
  const { title, findings, kept } = await runWaits(waits, api);
  console.log();
  print([[`approvals and batches, ${api}`, title]], findings);
  if (!kept) continue;
  console.log(`Failed. The run is kept in ${kept}`);
  process.exitCode = 1;
}
