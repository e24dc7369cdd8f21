// Accounting for a process and all its descendants, whatever their session, from Linux's /proc.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { now } from './clock.mjs';

const TICK_MS = 10;
const SAMPLE_MS = 100;
const HUNG_MS = 30 * 60_000;

function readProc(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'latin1');
  } catch {
    return ''; // It has just ended.
  }
}

function stat(pid) {
  const text = readProc(pid, 'stat');
  if (!text) return undefined;
  const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
  const [user, system, reapedUser, reapedSystem] = fields.slice(11, 15).map((ticks) => ticks * TICK_MS);
  const reapedMs = reapedUser + reapedSystem;
  return { pid, parent: Number(fields[1]), isZombie: fields[0] === 'Z', cpuMs: user + system + reapedMs, reapedMs };
}

/** Parents are read first, so that a child that is reaped meanwhile is never counted twice. */
export function treeOf(root) {
  const all = readdirSync('/proc').flatMap((name) => (Number(name) && stat(Number(name))) || []);
  const tree = all.filter(({ pid }) => pid === root);
  for (const { pid } of tree) tree.push(...all.filter(({ parent }) => parent === pid));
  return tree.flatMap(({ pid }) => stat(pid) ?? []);
}

export const isAlive = (pid) => stat(pid)?.isZombie === false;

const residentMb = ({ pid }) => (/VmRSS:\s+(\d+)/.exec(readProc(pid, 'status'))?.[1] ?? 0) / 1024;
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** Starts a command, and keeps its output. */
export function launch([command, ...args], options) {
  const child = spawn(command, args, {
    ...options,
    timeout: HUNG_MS,
    killSignal: 'SIGKILL',
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const ended = once(child, 'close');
  const failure = () =>
    new Error(`${[command, ...args].join(' ')} ended:\n${output.stderr || output.stdout.slice(0, 2000)}`);
  return {
    child,
    output,
    succeeded: () => ended.then(([status]) => status === 0 || Promise.reject(failure())),
    stop: (signal) => child.kill(signal) && ended,
    /** Gives the match, once either stream has one. */
    printed: (pattern) =>
      new Promise((resolve, reject) => {
        function look() {
          const match = pattern.exec(output.stdout + output.stderr);
          if (match) resolve(match);
        }
        for (const stream of [child.stdout, child.stderr]) stream.on('data', look);
        ended.then(() => reject(failure()), reject);
      }),
  };
}

/**
 * Runs a command to its end. The kernel adds a process's CPU time to its parent's when that reaps it, even after a
 * SIGKILL, so the whole tree's time ends up with us. A process that nobody in the tree reaped would be missed, so the
 * total is checked against what the living tree was last seen to have used.
 */
export function measure(words, options) {
  const reaped = () => stat(process.pid).reapedMs;
  const before = reaped();
  const startedAt = now();
  const command = launch(words, options);
  const seen = { cpuMs: 0, peakMb: 0, pids: new Set() };

  function sample() {
    const tree = treeOf(command.child.pid);
    const cpuMs = reaped() - before + sum(tree.map((process) => process.cpuMs));
    const mb = sum(tree.map(residentMb));
    seen.cpuMs = Math.max(seen.cpuMs, cpuMs);
    seen.peakMb = Math.max(seen.peakMb, mb);
    for (const { pid } of tree) seen.pids.add(pid);
    return { cpuMs, mb };
  }

  async function finish() {
    const timer = setInterval(sample, SAMPLE_MS);
    await command.succeeded().finally(() => clearInterval(timer));
    const wallMs = now() - startedAt;
    const cpuMs = reaped() - before;
    if (cpuMs < seen.cpuMs - 2 * TICK_MS || [...seen.pids].some(isAlive)) {
      throw new Error(`A process escaped the count: ${cpuMs} ms of CPU were reaped, and ${seen.cpuMs} ms were seen.`);
    }
    return { wallMs, cpuMs, peakMb: seen.peakMb, stdout: command.output.stdout };
  }
  return { startedAt, sample, finished: finish(), stop: command.stop, printed: command.printed };
}
