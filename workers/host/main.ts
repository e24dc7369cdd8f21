// A pool host: the process between the supervisor and the threads. It makes their model calls, and dies in their place.
import { Socket } from 'node:net';
import { createRedactor } from '../../src/contract/text.js';
import { connectionsTo } from '../../src/models/connections.js';
import { Link } from '../link.js';
import type { FromHost, HostSetup, ToHost } from '../protocol.js';
import { Job, type JobServices } from './job.js';
import { prepareModel } from './prepared-model.js';
import { type PreparedRecipe, RunJob } from './run-job.js';
import { Threads } from './threads.js';
import { Watch } from './watch.js';

const channel = new Socket({ fd: 3 });
const link = new Link<ToHost, FromHost>(channel, receive);
const jobs = new Map<number, Job>();
const recipes = new Map<number, PreparedRecipe>();
let services: JobServices;

// While the first thread starts and the supervisor opens its store, load what the first request needs.
channel.once('data', () => setImmediate(() => connectionsTo(new URL('http://localhost'))));

// An orderly exit would wait for threads, and one may be stuck for ever.
channel.on('error', () => {}).on('close', () => process.kill(process.pid, 'SIGKILL'));

function receive(message: ToHost): void {
  switch (message.type) {
    case 'setup':
      services = setUp(message.setup);
      break;
    case 'recipe':
      if (message.forgetOthers) recipes.clear();
      recipes.set(message.recipe.id, { ...message.recipe, prepared: prepareModel(message.recipe) });
      break;
    case 'describe':
      describe(new Job(message.job, services, message.memoryMb), message.modules);
      break;
    case 'run':
      new RunJob(
        message.job,
        services,
        recipes.get(message.recipe) as PreparedRecipe,
        message.assignment,
        message.conversation,
      ).run();
      break;
    default:
      jobs.get(message.job)?.receive(message);
  }
}

function describe(job: Job, modules: string[]): void {
  job.start();
  job.assign({ type: 'describe', modules });
}

function setUp(setup: HostSetup): JobServices {
  const pools = new Map<number, Threads>();
  const threadsOf = (memoryMb: number): Threads => {
    const threads = pools.get(memoryMb) ?? new Threads(setup, memoryMb, () => link.send({ type: 'stuck' }));
    pools.set(memoryMb, threads);
    return threads;
  };
  const countThreads = (): number => [...pools.values()].reduce((sum, { count }) => sum + count, 0);
  const watch = new Watch(jobs, countThreads, () => link.send({ type: 'clogged' }));
  return { link, jobs, threadsOf, watch, reuseThreads: setup.reuseThreads, redact: createRedactor(setup.secrets) };
}
