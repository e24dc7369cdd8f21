import { request as httpRequest } from 'node:http';
import { text } from 'node:stream/consumers';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { expect, onTestFinished } from 'vitest';
import { project } from '../../support/cli.js';
import { type MockScript, startMockModel } from '../../support/mock-model.js';
import { call } from '../../support/runtime.js';
import { git } from '../../support/workspace.js';

/** Asks again until it holds. The limit only turns a hang into a failure. */
export const eventually = (ask: () => unknown) => expect.poll(ask, { timeout: 60_000 });

/** A project with a scripted model, and `offshoot ui` on its state folder. Runs are processes of their own. */
export async function setUpDashboard(script: MockScript, config = {}, otherRoutes = undefined) {
  const model = await startMockModel(script, otherRoutes);
  onTestFinished(() => model.close());
  const models = { default: { baseUrl: model.url, model: 'mock', price: { input: 1000, output: 1000 } } };
  const work = project({ 'config.json': { models, ...config } });
  const launch = (tasks: object[], ...flags: string[]) =>
    work.start(['run', work.write('tasks.jsonl', tasks), '--config', 'config.json', '--json', ...flags]);
  return { model, work, launch, ...(await startUi(work)) };
}

/** Makes a repository of a project, with these files in its first commit. */
export function commitFiles(work, files: Record<string, string>) {
  for (const [name, content] of Object.entries(files)) work.write(name, content);
  git(work.cwd, 'init', '-b', 'main');
  git(work.cwd, 'add', ...Object.keys(files));
  git(work.cwd, 'commit', '-m', 'First');
}

const TICKETS = `id,text,category
1,My card was charged twice,refund
2,"<b>Where</b> is my parcel, please?",shipping
10,=1+1 is on my invoice,billing
3,I cannot log in,account
`;
const TICKET_SCHEMA = {
  type: 'object',
  properties: {
    intent: { type: 'string' },
    tags: { type: 'array', items: { type: 'string' } },
    mood: { type: 'object', properties: { anger: { type: 'number' } } },
  },
};
const TICKET_ANSWERS = {
  card: { intent: 'refund', tags: ['money', 'card'], mood: { anger: 9 } },
  parcel: { intent: 'shipping', tags: [], mood: { anger: 10 } },
  invoice: { intent: 'refund', tags: ['money'], mood: { anger: 2 } },
};

/** A named data job of four rows: two right, one wrong, and one that fails. */
export async function setUpTickets() {
  const place = await setUpDashboard(({ firstPrompt }) => {
    const [, answer] = Object.entries(TICKET_ANSWERS).find(([word]) => firstPrompt.includes(word)) ?? [];
    return answer ? call('structured_output', answer) : { status: 400 };
  });
  const { work } = place;
  const words = [
    ...['run', work.write('tickets.csv', TICKETS), '--config', 'config.json', '--name', 'tickets', '--no-tools'],
    ...['--prompt', 'Classify: {{text}}', '--output-schema', work.write('schema.json', TICKET_SCHEMA)],
    ...['--expect', '{"intent":"{{category}}"}', '--json', '--ordered'],
  ];
  const classify = async () => (await work.run(words)).json;
  return { ...place, classify, results: await classify() };
}

export async function startUi(work, ...flags: string[]) {
  const ui = work.start(['ui', '--json', ...flags]);
  let printed = '';
  ui.process.stdout.on('data', (part) => {
    printed += part;
  });
  await ui.printed('\n');
  const { link, origin, token } = JSON.parse(printed);
  return { ui, link, origin, token, api: apiOf(origin, token) };
}

export function apiOf(origin: string, token: string) {
  const authorization = `Bearer ${token}`;

  /** Not `fetch`, which will not send a Host of our choosing. */
  const send = (method: string, path: string, { body = '', headers = {} } = {}) =>
    // biome-ignore lint/suspicious/noExplicitAny: each route has its own shape
    new Promise<{ status?: number; headers: object; body: any }>((resolve, reject) => {
      httpRequest(origin + path, { method, headers: { authorization, ...headers } }, async (response) => {
        const raw = await text(response);
        const isJson = response.headers['content-type']?.includes('json');
        resolve({ status: response.statusCode, headers: response.headers, body: isJson ? JSON.parse(raw) : raw });
      })
        .on('error', reject)
        .end(body);
    });
  const get = async (path: string) => (await send('GET', `/api/${path}`)).body;
  const post = (path: string, body = {}) => send('POST', `/api/${path}`, { body: JSON.stringify(body) });

  /** The latest run's children, by label. */
  async function children() {
    const [run] = (await get('runs')).runs;
    const { children = [] } = run ? await get(`runs/${run.id}/list`) : {};
    return Object.fromEntries(children.map((child) => [child.label, child]));
  }

  /** Reads the event stream up to a message that `isLast`, and then drops the connection. */
  async function events(query: string, isLast, headers = {}) {
    const { body } = await fetch(`${origin}/api/events?${query}`, { headers: { authorization, ...headers } });
    const seen = [];
    for await (const message of body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream())) {
      seen.push({ ...message, data: JSON.parse(message.data) });
      if (isLast(seen.at(-1))) break;
    }
    return seen;
  }
  return { send, get, post, children, events };
}
