import type { IncomingMessage, ServerResponse } from 'node:http';
import * as z from 'zod';
import { readCount, readDollars } from '../../config/written.js';
import { parse, strictObject } from '../../contract/parse.js';
import { budgetSchema, promptSchema, runBudgetSchema } from '../../contract/request.js';
import type { Runtime } from '../../contract/runtime.js';
import type { Actions, Purpose } from './actions.js';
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

const INPUTS = {
  runs: strictObject({ before: place, limit }),
  list: strictObject({ after: place, limit }),
  history: strictObject({ from: place, limit }),
  events: strictObject({ run: z.string().optional(), after: place }),
  prompt: strictObject({ message: promptSchema }),
  retry: strictObject({ budget: typed(budgetSchema).optional(), restart: z.boolean().optional() }),
  set: typed(
    strictObject({ concurrency: z.int().positive().optional(), runBudget: typed(runBudgetSchema).optional() }),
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
  'GET /api/runs/ID/landed': async (call) => {
    const run = runOf(call);
    return { landed: await call.views.store?.mergedIn(run) };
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
