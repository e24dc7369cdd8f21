// A support service whose large refunds wait for a person, also across restarts.
//   POST /requests        the body is a customer's message; gives the run's id
//   GET  /questions       what waits for a decision
//   POST /questions/ID    the body is "allow", or the reason for a refusal
//   GET  /results/RUN     the reply, once there is one
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { createRuntime } from 'offshoot';

const refund = {
  name: 'refund',
  description: 'Refunds an order.',
  parameters: {
    type: 'object',
    properties: { order: { type: 'string' }, amount: { type: 'number' } },
    required: ['order', 'amount'],
  },
  needsApproval: ({ amount }) => amount > 100,
  execute({ order, amount }) {
    console.log(`Refunded ${amount} for ${order}`);
    return 'Refunded.';
  },
};

const runtime = await createRuntime({
  models: {
    default: { baseUrl: process.env.MODEL_URL ?? 'http://127.0.0.1:8080/v1', model: process.env.MODEL ?? 'qwen3' },
  },
  tools: [refund],
});

async function collect(results) {
  const all = [];
  for await (const result of results) all.push(result);
  return all;
}

for (const { run } of await runtime.runs({ unfinished: true })) collect(runtime.resume(run)).catch(console.error);

async function reply(request) {
  const [, route, id] = request.url.split('/');
  const body = await text(request);
  switch (`${request.method} ${route}`) {
    case 'POST requests':
      return (await runtime.start(undefined, { prompt: body, toolFilter: { allow: ['refund'] } })).run;
    case 'GET questions':
      return runtime.questions();
    case 'POST questions':
      return runtime.answer(id, body === 'allow' ? { allow: true } : { allow: false, reason: body });
    case 'GET results':
      return collect(runtime.results(id, { wait: true }));
    default:
      throw new Error('There is no such route.');
  }
}

const server = createServer((request, response) =>
  reply(request).then(
    (value) => response.end(JSON.stringify(value)),
    (error) => response.writeHead(400).end(JSON.stringify(error.message)),
  ),
);
server.listen(Number(process.env.PORT ?? 3000), '127.0.0.1', () =>
  console.log(`http://127.0.0.1:${server.address().port}`),
);
