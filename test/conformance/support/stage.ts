import { EventEmitter, once } from 'node:events';
import { onTestFinished } from 'vitest';
import { runtimeOn } from '../../../src/compose.js';
import { resolveConfig } from '../../../src/config/resolve.js';
import type { ConfigInput } from '../../../src/config/schema.js';
import type { Task } from '../../../src/index.js';
import type { Clock } from '../../../src/util/clock.js';
import { type MockAnswer, type MockRequest, startMockModel } from '../../support/mock-model.js';
import { type Folders, makeFolders } from './folders.js';
import type { Subject } from './subjects.js';
import { startVendor } from './vendor.js';

type Answer = string | MockAnswer;
/** The model's answers, one for each request in turn. After the last, it stays silent. */
export type Answers = (Answer | ((request: MockRequest) => Answer))[];

/** Streams some text, and then nothing more. */
export const stall = (text = ''): MockAnswer => ({ text, then: 'hang' });

export async function startModel(answers: Answers) {
  const arrivals = new EventEmitter();
  const model = await startMockModel((request) => {
    const answer = answers[model.requests.length - 1] ?? stall();
    arrivals.emit('request');
    return typeof answer === 'function' ? answer(request) : answer;
  });
  onTestFinished(() => model.close());
  /** The model's request of this number, from 0, once it has come. */
  async function request(index: number): Promise<MockRequest> {
    while (model.requests.length <= index) await once(arrivals, 'request');
    return model.requests[index] as MockRequest;
  }
  return { ...model, request };
}

export async function open(config: ConfigInput, clock?: Clock) {
  const runtime = await runtimeOn(resolveConfig(config), { clock });
  onTestFinished(() => runtime.close());
  return runtime;
}

const PRICE = { input: 1000, output: 2000 };

/** A runtime whose default provider is the subject, with a model that gives these answers. */
export async function stage(
  subject: Subject,
  answers: Answers | ((folders: Folders) => Answers),
  { provider, clock, env, ...settings }: ConfigInput & { provider?: object; env?: object; clock?: Clock } = {},
) {
  const folders = makeFolders();
  const model = await startModel(typeof answers === 'function' ? answers(folders) : answers);
  const own = subject.provider(model.url, folders);
  const vendor = subject.isSignedIn ? await startVendor(model.url, folders) : undefined;
  if ('env' in own) Object.assign(own.env ?? {}, vendor?.env, env);
  const local: ConfigInput = {
    cwd: folders.cwd,
    models: { default: { model: 'mock', baseUrl: model.url, price: PRICE, maxRetries: 0 } },
    providers: { subject: { ...own, ...('env' in own && { price: PRICE }), ...provider } },
    defaultProvider: 'subject',
    ...settings,
  };
  const config = (await subject.deploy?.(local)) ?? local;
  const runtime = await open(config, clock);
  const start = (task: Partial<Task> = {}) => runtime.start('subject', { prompt: 'Do the task.', ...task });
  const run = async (task: Partial<Task> = {}) => (await start(task)).result;
  /** Resolves once the child has streamed this text. Call it before the child starts. */
  const streamed = (text: string) =>
    new Promise<void>((resolve) =>
      runtime.on('subagent/progress', (event) => event.type === 'text' && event.text.includes(text) && resolve()),
    );
  return { ...folders, model, vendor, config, runtime, start, run, streamed };
}
