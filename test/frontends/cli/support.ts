import { EventEmitter, once } from 'node:events';
import { onTestFinished } from 'vitest';
import { project } from '../../support/cli.js';
import { type MockScript, startMockModel } from '../../support/mock-model.js';

/**
 * A project and a mock model that echoes, unless `script` answers. A prompt that starts with "hold" is answered only
 * after `release`.
 */
export async function scene(files: Parameters<typeof project>[0] = {}, script?: MockScript) {
  const arrivals = new EventEmitter();
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  const model = await startMockModel(async (request) => {
    arrivals.emit('request');
    if (request.prompt.startsWith('hold')) await released;
    return script?.(request) ?? `echo ${request.prompt}`;
  });
  onTestFinished(() => model.close());
  const times = (prompt: string) => model.requests.filter((request) => request.prompt === prompt).length;
  return {
    ...project(files),
    model,
    flags: ['--model', 'mock', '--base-url', model.url],
    release,
    times,
    async asked(prompt: string, count = 1) {
      while (times(prompt) < count) await once(arrivals, 'request');
    },
  };
}

export const tasks = (...prompts: string[]) => prompts.map((prompt) => ({ label: prompt, prompt }));

/** `label: stopReason`, in the tasks' order. */
export const endings = (results: { index: number; label: string; stopReason: string }[]) =>
  results.toSorted((a, b) => a.index - b.index).map(({ label, stopReason }) => `${label}: ${stopReason}`);
