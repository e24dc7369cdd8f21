import { onTestFinished } from 'vitest';
import { startMockModel } from './mock-model.js';
import { openRuntime } from './runtime.js';
import { repository } from './workspace.js';

/** A model that runs the shell command which `commandFor` gives for each message to it, and then says "done". */
export const shellModel = (commandFor) => async (request) => {
  if (request.results.length > 0) return 'done';
  const command = await commandFor(request);
  return command ? { calls: [{ name: 'bash', args: { command } }] } : 'done';
};

/** A runtime that may write, in a repository. Its config has the models `default` and `strong`. */
export async function inRepository(files, script, settings = {}) {
  const model = await startMockModel(script);
  onTestFinished(() => model.close());
  const cwd = repository(files);
  const models = { default: { baseUrl: model.url, model: 'weak' }, strong: { baseUrl: model.url, model: 'strong' } };
  const config = { cwd, models, sandbox: 'workspace-write', ...settings };
  const runtime = await openRuntime(config);
  const run = async (task) => (await runtime.start(undefined, { prompt: 'work', ...task })).result;
  return { cwd, model, config, runtime, run };
}

export const branchOf = ({ artifacts }) => artifacts.find(({ type }) => type === 'branch')?.name;
