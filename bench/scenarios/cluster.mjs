import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { configOf, OFFSHOOT, put } from '../contenders/index.mjs';
import { now } from '../harness/clock.mjs';
import { launch } from '../harness/processes.mjs';
import { inNewPlace, trial } from '../harness/trial.mjs';
import { atLeast, atMost, reported } from './common.mjs';

const SIZES = [1, 2, 4, 8];
const EACH = 8;

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return String(port);
}

/** Gives `work` a Redis with persistence on, and a way to add workers. */
const withCluster = (model, work) =>
  inNewPlace(async (place) => {
    const port = await freePort();
    const url = `redis://127.0.0.1:${port}`;
    const redis = launch(
      ['redis-server', '--port', port, '--bind', '127.0.0.1', '--appendonly', 'yes', '--save', ''],
      place,
    );
    const settings = put(place, 'worker.json', JSON.stringify(configOf({ url: model.url, concurrency: EACH })));
    const workers = [];
    async function addWorker() {
      const worker = launch(
        [...OFFSHOOT, 'worker', '--url', url, '--config', settings, '--state', `state${workers.length}`],
        place,
      );
      workers.push(worker);
      await worker.printed(/is serving/);
      return worker;
    }
    function traffic() {
      const info = execFileSync('redis-cli', ['-p', port, 'info'], { encoding: 'utf8' });
      const stat = (name) => Number(new RegExp(`^${name}:([\\d.]+)`, 'm').exec(info)[1]);
      return {
        commands: stat('total_commands_processed'),
        bytes: stat('total_net_input_bytes') + stat('total_net_output_bytes'),
        redisCpuMs: 1000 * (stat('used_cpu_user') + stat('used_cpu_sys')),
      };
    }
    try {
      await redis.printed(/Ready to accept/);
      const config = {
        tools: [],
        providers: { fleet: { type: 'cluster', url, concurrency: 1000 } },
        defaultProvider: 'fleet',
        concurrency: 1000,
      };
      return await work({ addWorker, traffic, config });
    } finally {
      await Promise.all(workers.map((worker) => worker.stop()));
      await redis.stop();
    }
  });

export const cluster = {
  title: `A cluster: ${EACH} children at a time on each worker, 500 ms a model call`,
  children: 6 * EACH,
  smoke: 1,
  rounds: 1,
  cases: (perWorker, { smoke }) =>
    (smoke ? [2] : SIZES).map((size) => ({
      key: String(size),
      title: size === 1 ? '1 worker' : `${size} workers`,
      contender: 'offshoot',
      run: (bench) =>
        withCluster(bench.model, async ({ addWorker, traffic, config }) => {
          await Promise.all(Array.from({ length: size }, addWorker));
          const before = traffic();
          const spec = { children: perWorker * size, concurrency: EACH * size, delayMs: 500, config };
          const { children, warmPerSecond, perSecond } = await trial(bench, 'offshoot', spec);
          const perChild = Object.entries(traffic()).map(([name, count]) => [name, (count - before[name]) / children]);
          return { children, warmPerSecond, perSecond, ...Object.fromEntries(perChild) };
        }),
    })),
  columns: {
    warmPerSecond: 'children a second, warm',
    commands: 'Redis commands a child',
    bytes: 'Redis bytes a child',
    redisCpuMs: 'Redis CPU ms a child',
  },
  targets: (median) => [
    ...SIZES.slice(1).map((size) =>
      atLeast(
        `Share of linear throughput with ${size} workers`,
        (100 * median(size, 'warmPerSecond')) / (size * median(1, 'warmPerSecond')),
        85,
        '%',
      ),
    ),
    reported('Redis commands a child, with 8 workers', median(8, 'commands'), ''),
    reported('Redis traffic a child, with 8 workers', median(8, 'bytes') / 1000, ' kB'),
  ],
};

export const failover = {
  title: 'A worker is killed while its children wait for their last answer',
  children: EACH,
  smoke: 1,
  rounds: 1,
  cases: (wanted) => [
    {
      key: 'offshoot',
      title: 'Offshoot',
      contender: 'offshoot',
      run: (bench) =>
        withCluster(bench.model, async ({ addWorker, config }) => {
          const children = Math.min(wanted, EACH);
          const doomed = await addWorker();
          // The request count proves that each child repeats only the step that was in flight.
          const spec = { children, concurrency: children, repeats: children, config };
          const { killedAt } = await trial(bench, 'offshoot', spec, async () => {
            await addWorker();
            const killedAt = now();
            await doomed.stop('SIGKILL');
            // Its host may still be connected to the model for a moment.
            await bench.model.ask('drop');
            return { killedAt };
          });
          return { children, carriedOnMs: (await bench.model.ask('tally')).lastAnswerAt - killedAt };
        }),
    },
  ],
  columns: { carriedOnMs: 'ms until another has carried on the last' },
  targets: (median) => [
    atMost("Until a killed worker's children are carried on", median('offshoot', 'carriedOnMs') / 1000, 20, ' s'),
  ],
};
