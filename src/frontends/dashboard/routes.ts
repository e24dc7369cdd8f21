import type { IncomingMessage, ServerResponse } from 'node:http';
import * as z from 'zod';
import { readCount, readDollars } from '../../config/written.js';
import { parse, strictObject } from '../../contract/parse.js';
import { answerSchema, personsText } from '../../contract/question.js';
import { budgetSchema, capChangesSchema, promptSchema } from '../../contract/request.js';
import type { Runtime } from '../../contract/runtime.js';
import { attempt } from '../../util/errors.js';
import type { Actions, Purpose } from './actions.js';
import { DOWNLOAD_FORMATS, NOTE_HEADER } from './api.js';
import { HttpError, notFound, readJson, sendJson } from './http.js';
import { streamEvents } from './stream.js';
import type { Views } from './views.js';

export interface Services {
  views: Views;
  actions: Actions;
  /** Resolves once some process is at work on the run. */
  resume(run: string): Promise<void>;
  closing: AbortSignal;
}

interface Call extends Services {
  id: string;
  input: unknown;
  request: IncomingMessage;
  response: ServerResponse;
}

const place = z.coerce.number().int().nonnegative().optional();
const limit = z.coerce.number().int().min(1).max(2000).optional();

/** People type limits into the page, so they are read as the command line reads them: `20k`, `$1.50`. */
function readLimits(limits: unknown): unknown {
  if (typeof limits !== 'object' || limits === null) return limits;
  const read = ([name, value]: [string, unknown]): [string, unknown] =>
    typeof value !== 'string' || name === 'timeout'
      ? [name, value]
      : [name, (name === 'cost' ? readDollars : readCount)(value.trim())];
  return Object.fromEntries(Object.entries(limits).map(read));
}

const typed = <Schema extends z.ZodType>(schema: Schema) => z.preprocess(readLimits, schema);

const tableQuery = {
  search: z.string().optional(),
  where: z
    .preprocess((json) => attempt(() => JSON.parse(`${json}`)) ?? json, z.record(z.string(), z.string()))
    .optional(),
  wrong: z.stringbool().optional(),
  sort: z.string().optional(),
  descending: z.stringbool().optional(),
};

const INPUTS = {
  table: strictObject({ ...tableQuery, from: place, limit, partial: z.stringbool().optional() }),
  values: strictObject({ ...tableQuery, column: z.string() }),
  download: strictObject({ ...tableQuery, format: z.enum(DOWNLOAD_FORMATS).default('csv') }),
  tell: strictObject({ message: personsText }),
  answer: strictObject({ answer: answerSchema }),
  runs: strictObject({ before: place, limit }),
  list: strictObject({ after: place, limit }),
  history: strictObject({ from: place, limit }),
  events: strictObject({ run: z.string().optional(), after: place }),
  prompt: strictObject({ message: promptSchema }),
  retry: strictObject({ budget: typed(budgetSchema).optional(), restart: z.boolean().optional() }),
  set: typed(
    strictObject({ concurrency: z.int().positive().optional(), runBudget: typed(capChangesSchema).optional() }),
  ),
};

const ROUTES: Record<string, (call: Call) => Promise<unknown>> = {
  'GET /api/runs'({ views, input }) {
    const { before, limit } = parse(INPUTS.runs, input);
    return views.runs(before, limit);
  },
  'GET /api/runs/ID/list'({ views, id, input }) {
    const { after, limit } = parse(INPUTS.list, input);
    return views.children(id, after, limit);
  },
  'GET /api/children/ID/history'({ views, id, input }) {
    const { from, limit } = parse(INPUTS.history, input);
    return views.history(id, from, limit);
  },
  'GET /api/children/ID/diff': ({ views, id }) => views.diff(id),
  'GET /api/children/ID/result': async ({ views, id }) => ({ result: views.result(id) }),
  'GET /api/children/ID/checks': async ({ views, id }) => ({ rounds: views.store?.roundsOf(views.child(id).id) }),
  'GET /api/runs/ID/landed': (call) => call.views.merged(runOf(call)),
  async 'GET /api/runs/ID/table'({ views, id, input }) {
    const { from, limit, partial, ...query } = parse(INPUTS.table, input);
    return views.table(id).page(query, { from, limit, partial });
  },
  async 'GET /api/runs/ID/values'({ views, id, input }) {
    const { column, ...query } = parse(INPUTS.values, input);
    return views.table(id).values(query, column);
  },
  async 'GET /api/runs/ID/download'({ views, id, input, response }) {
    const { format, ...query } = parse(INPUTS.download, input);
    const { bytes, note } = await views.table(id).download(query, format);
    response
      .writeHead(200, { 'content-type': 'application/octet-stream', ...(note && { [NOTE_HEADER]: note }) })
      .end(bytes);
  },
  'GET /api/events'({ input, request, response, ...services }) {
    const after = request.headers['last-event-id'];
    return streamEvents(services, response, parse(INPUTS.events, { ...(input as object), ...(after && { after }) }));
  },
  async 'POST /api/children/ID/prompt'(call) {
    const { message } = parse(INPUTS.prompt, call.input);
    const { messageId } = await onChild(call, 'work', (runtime) => runtime.followup(call.id, message));
    return { messageId };
  },
  async 'POST /api/children/ID/revise'(call) {
    const { message } = parse(INPUTS.prompt, call.input);
    const { id, run } = await onChild(call, 'work', (runtime) => runtime.revise(call.id, message));
    return { id, run };
  },
  'POST /api/children/ID/tell': (call) => tell(call, call.views.child(call.id).run),
  'POST /api/runs/ID/tell': (call) => tell(call, runOf(call)),
  async 'POST /api/questions/ID/answer'(call) {
    const given = parse(INPUTS.answer, call.input).answer;
    const question = call.views.store?.question(call.id);
    if (!question) throw notFound(`question "${call.id}"`);
    await onRun(call, question.run, 'stop', (runtime) => runtime.answer(call.id, given));
  },
  'POST /api/children/ID/retry'(call) {
    const options = parse(INPUTS.retry, call.input);
    return onChild(call, 'work', (runtime) => runtime.retry(call.id, options));
  },
  'POST /api/children/ID/interrupt': (call) => onChild(call, 'stop', (runtime) => runtime.interrupt(call.id)),
  'POST /api/children/ID/kill': (call) => onChild(call, 'stop', (runtime) => runtime.kill(call.id)),
  'POST /api/runs/ID/kill': (call) => onRun(call, runOf(call), 'stop', (runtime) => runtime.kill(call.id)),
  'POST /api/runs/ID/pause': (call) => onRun(call, runOf(call), 'stop', (runtime) => runtime.pause(call.id)),
  'POST /api/runs/ID/set'(call) {
    const limits = parse(INPUTS.set, call.input);
    return onRun(call, runOf(call), 'stop', (runtime) => runtime.set(call.id, limits));
  },
  'POST /api/runs/ID/resume'(call) {
    const run = runOf(call);
    requireOwnStore(call);
    return call.resume(run);
  },
};

export async function answer(
  services: Services,
  url: URL,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const [, collection, id = '', verb] = /^(\/api\/\w+)\/([^/]+)(\/\w+)$/.exec(url.pathname) ?? [];
  const route = ROUTES[`${request.method} ${id ? `${collection}/ID${verb}` : url.pathname}`];
  if (!route) throw notFound(`${request.method} ${url.pathname}. There are: ${Object.keys(ROUTES).join(', ')}`);
  const input = request.method === 'GET' ? Object.fromEntries(url.searchParams) : await readJson(request);
  const body = await route({ ...services, id, input, request, response });
  if (!response.headersSent) sendJson(response, 200, body ?? {});
}

function runOf({ views, id }: Call): string {
  if (!views.store?.stored.run(id)) throw notFound(`run "${id}"`);
  return id;
}

function tell(call: Call, run: string): Promise<unknown> {
  const { message } = parse(INPUTS.tell, call.input);
  return onRun(call, run, 'stop', (runtime) => runtime.tell(call.id, message));
}

function onChild<T>(call: Call, purpose: Purpose, action: (runtime: Runtime) => Promise<T>): Promise<T> {
  return onRun(call, call.views.child(call.id).run, purpose, action);
}

function onRun<T>(
  services: Services,
  run: string,
  purpose: Purpose,
  action: (runtime: Runtime) => Promise<T>,
): Promise<T> {
  requireOwnStore(services);
  return services.actions.take(run, purpose, action);
}

function requireOwnStore({ views }: Services): void {
  if (views.store?.stored.vouchedFor) return;
  throw new HttpError(
    403,
    'READ_ONLY',
    'This state folder was copied or checked out here, and a store can name code to run, so it is only shown. ' +
      'If you trust it, run "offshoot resume" once with --state.',
  );
}
