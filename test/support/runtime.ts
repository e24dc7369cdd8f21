import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { runtimeOn } from '../../src/compose.js';
import { resolveConfig } from '../../src/config/resolve.js';
import { type MockScript, startMockModel } from './mock-model.js';

/** Tools that misbehave in every way that we know of, and a few that behave. */
export const FAULTY_TOOLS = fileURLToPath(new URL('./faulty-tools.mjs', import.meta.url));

export function temporaryFolder(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'offshoot-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), String(text));
  return folder;
}

/** `clock` may be a `TestClock`. */
export async function openRuntime({ clock = undefined, ...config } = {}) {
  const runtime = await runtimeOn(resolveConfig({ agents: [], cwd: config.cwd ?? temporaryFolder(), ...config }), {
    clock,
  });
  onTestFinished(() => runtime.close());
  return runtime;
}

/** A runtime on real threads and a real store, with a scripted model. `config` opens another on the same state. */
export async function setUp(script: MockScript, { model: settings = {}, files = {}, ...overrides } = {}) {
  const model = await startMockModel(script);
  onTestFinished(() => model.close());
  const cwd = temporaryFolder(files);
  const config = { cwd, models: { default: { baseUrl: model.url, model: 'mock', ...settings } }, ...overrides };
  const runtime = await openRuntime(config);
  const run = async (task) =>
    (await runtime.start(undefined, typeof task === 'string' ? { prompt: task } : task)).result;
  /** The requests of the children whose first prompt was this. */
  const requestsOf = (prompt) => model.requests.filter(({ firstPrompt }) => firstPrompt === prompt);
  return { runtime, model, cwd, config, run, requestsOf };
}

export async function collect(results) {
  const all = [];
  for await (const result of results) all.push(result);
  return all.sort((a, b) => a.index - b.index);
}

export const call = (name, args = {}) => ({ calls: [{ name, args }] });

export const tasks = (count, task = {}) =>
  Array.from({ length: count }, (_, index) => ({ prompt: `task ${index}`, ...task }));

export const never = new Promise(() => {});

/** Resolves with the first event of this name that `matches`. */
export function event(runtime, name, matches = () => true) {
  return new Promise((resolve) => {
    const off = runtime.on(name, (seen) => {
      if (!matches(seen)) return;
      off();
      resolve(seen);
    });
  });
}

export const provider = (name, start, more = {}) => ({
  name,
  capabilities: {},
  inheritsParentContext: false,
  start,
  ...more,
});
