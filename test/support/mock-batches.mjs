// Anthropic's and OpenAI's batch APIs, on one server. `mock-batches.test.ts` holds them against the vendors' own SDKs.
import { buffer } from 'node:stream/consumers';

const ERROR_TYPES = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  402: 'billing_error',
  429: 'rate_limit_error',
};
const ENDPOINTS = { '/v1/chat/completions': 'openai-chat', '/v1/responses': 'responses' };
const LIMITS = { anthropic: [100_000, 256e6], openai: [50_000, 200e6] };

const refuse = (status, message) => Object.assign(new Error(message), { status });
const errorOf = (status, error) => ({
  type: 'error',
  error:
    typeof error === 'object'
      ? error
      : { type: ERROR_TYPES[status] ?? 'api_error', message: error ?? `Mock error ${status}` },
});

const WHOLE = {
  anthropic: ({ chunks, calls, reasoning, finish = 'stop', usage }) => ({
    id: 'msg_mock',
    type: 'message',
    role: 'assistant',
    content: [
      ...(reasoning ? [{ type: 'thinking', thinking: reasoning, signature: 'mock-signature' }] : []),
      ...(chunks.length ? [{ type: 'text', text: chunks.join('') }] : []),
      ...calls.map(({ id, name, args }) => ({ type: 'tool_use', id, name, input: JSON.parse(args) })),
    ],
    stop_reason: { stop: calls.length ? 'tool_use' : 'end_turn', length: 'max_tokens', refusal: 'refusal' }[finish],
    usage: { input_tokens: usage.input, output_tokens: usage.output, service_tier: 'batch' },
  }),
  'openai-chat': ({ chunks, calls, finish = 'stop', usage }) => ({
    object: 'chat.completion',
    choices: [
      {
        index: 0,
        message: {
          role: 'assistant',
          content: chunks.join('') || null,
          refusal: null,
          ...(calls.length && {
            tool_calls: calls.map(({ id, name, args }) => ({
              id,
              type: 'function',
              function: { name, arguments: args },
            })),
          }),
        },
        finish_reason: { stop: calls.length ? 'tool_calls' : 'stop', length: 'length', refusal: 'content_filter' }[
          finish
        ],
      },
    ],
    usage: { prompt_tokens: usage.input, completion_tokens: usage.output, total_tokens: usage.input + usage.output },
  }),
  responses: ({ chunks, calls, reasoning, finish = 'stop', usage }) => ({
    object: 'response',
    status: finish === 'stop' ? 'completed' : 'incomplete',
    incomplete_details:
      finish === 'stop' ? null : { reason: finish === 'length' ? 'max_output_tokens' : 'content_filter' },
    error: null,
    output: [
      ...(reasoning ? [{ type: 'reasoning', id: 'rs_mock', summary: [], encrypted_content: 'mock-signature' }] : []),
      ...(chunks.length
        ? [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: chunks.join('') }] }]
        : []),
      ...calls.map(({ id, name, args }) => ({ type: 'function_call', call_id: id, name, arguments: args })),
    ],
    usage: { input_tokens: usage.input, output_tokens: usage.output },
  }),
};

/**
 * `answer(body, api)` gives a reply as the streaming mock has it, or `{ status, error }`, or `{ isExpired: true }`.
 * A batch runs when it is first asked about, or, while `isHeld`, only as far as `run` is called.
 * `onRequest(what, batch)` may give a status, `hang up`, or for `create` and `results`: `hang up later`.
 */
export function mockBatches(answer, { onRequest = () => {}, isHeld = false, failure = () => {} } = {}) {
  const files = new Map();
  const mock = { batches: [], served: [], isHeld, handle, run };

  /** Answers a batch's next requests. */
  function run(batch, count = Number.POSITIVE_INFINITY) {
    for (const { custom_id, body } of batch.requests.slice(batch.results.length, batch.results.length + count)) {
      const reply = batch.isCancelled ? { isCancelled: true } : answer(body, batch.api);
      if (reply.usage) mock.served.push({ body, usage: reply.usage });
      batch.results.push({ custom_id, reply });
    }
  }

  const hasEnded = (batch) => batch.results.length === batch.requests.length || batch.failure !== undefined;
  const count = (batch, test) => batch.results.filter(({ reply }) => test(reply)).length;

  function describe(batch) {
    const { id, api, requests, results, createdAt, isCancelled } = batch;
    const succeeded = count(batch, ({ usage }) => usage);
    const expired = count(batch, ({ isExpired }) => isExpired);
    if (api === 'anthropic') {
      const settled = {
        succeeded,
        expired,
        errored: count(batch, ({ status }) => status),
        canceled: count(batch, (reply) => reply.isCancelled),
      };
      // Until it has ended, all count as processing.
      const none = { succeeded: 0, expired: 0, errored: 0, canceled: 0 };
      return {
        id,
        type: 'message_batch',
        created_at: new Date(createdAt).toISOString(),
        processing_status: hasEnded(batch) ? 'ended' : isCancelled ? 'canceling' : 'in_progress',
        request_counts: hasEnded(batch) ? { processing: 0, ...settled } : { processing: requests.length, ...none },
        results_url: hasEnded(batch) ? `${batch.origin}/v1/messages/batches/${id}/results` : null,
      };
    }
    const ending = batch.failure ? 'failed' : isCancelled ? 'cancelled' : expired > 0 ? 'expired' : 'completed';
    return {
      id,
      object: 'batch',
      created_at: Math.floor(createdAt / 1000),
      metadata: batch.metadata,
      status: hasEnded(batch) ? ending : isCancelled ? 'cancelling' : 'in_progress',
      errors: batch.failure && { data: [batch.failure] },
      request_counts: { total: requests.length, completed: succeeded, failed: results.length - succeeded },
      output_file_id: hasEnded(batch) && succeeded > 0 ? `${id}-output` : null,
      error_file_id: hasEnded(batch) && succeeded < results.length ? `${id}-errors` : null,
    };
  }

  function lineOf({ api }, { custom_id, reply }) {
    const { usage, status, error, isExpired } = reply;
    if (api === 'anthropic') {
      const unrun = status
        ? { type: 'errored', error: errorOf(status, error) }
        : { type: isExpired ? 'expired' : 'canceled' };
      return { custom_id, result: usage ? { type: 'succeeded', message: WHOLE[api](reply) } : unrun };
    }
    if (usage || status)
      return {
        custom_id,
        response: { status_code: status ?? 200, body: usage ? WHOLE[api](reply) : errorOf(status, error) },
        error: null,
      };
    return {
      custom_id,
      response: null,
      error: { code: isExpired ? 'batch_expired' : 'batch_cancelled', message: 'It was not run.' },
    };
  }

  function create(api, requests, bytes, more) {
    const [most, mostBytes] = LIMITS[api === 'anthropic' ? api : 'openai'];
    const ids = new Set(requests.map(({ custom_id }) => custom_id));
    if (bytes > mostBytes) throw refuse(413, 'The batch is too large.');
    if (requests.length === 0 || requests.length > most)
      throw refuse(400, 'The batch has too few or too many requests.');
    if (ids.size < requests.length || [...ids].some((id) => !/^[\w-]{1,64}$/.test(id)))
      throw refuse(400, 'A custom_id is not valid.');
    if (requests.some(({ body }) => body.stream || body.stream_options)) throw refuse(400, 'A batch cannot stream.');
    const batch = { id: `batch_${mock.batches.length}`, api, requests, results: [], createdAt: Date.now(), ...more };
    batch.failure = failure(batch);
    mock.batches.push(batch);
    return describe(batch);
  }

  async function upload(request, bytes) {
    const form = await new Response(bytes, { headers: { 'content-type': request.headers['content-type'] } }).formData();
    if (form.get('purpose') !== 'batch' || !form.get('file').name.endsWith('.jsonl'))
      throw refuse(400, 'Not a file for a batch.');
    files.set(`file_${files.size}`, await form.get('file').text());
    return { id: `file_${files.size - 1}`, object: 'file' };
  }

  function createFromFile({ input_file_id, endpoint, completion_window, metadata }) {
    const text = files.get(input_file_id);
    const requests = text
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
    if (
      completion_window !== '24h' ||
      !ENDPOINTS[endpoint] ||
      requests.some(({ method, url }) => method !== 'POST' || url !== endpoint)
    )
      throw refuse(400, 'The batch is not valid.');
    return create(ENDPOINTS[endpoint], requests, Buffer.byteLength(text), { metadata });
  }

  function list(isAnthropic, query) {
    const all = mock.batches.filter(({ api }) => (api === 'anthropic') === isAnthropic).toReversed();
    const from = all.findIndex(({ id }) => id === query.get(isAnthropic ? 'after_id' : 'after')) + 1;
    const data = all.slice(from, from + Number(query.get('limit') ?? 20)).map(describe);
    return {
      object: 'list',
      data,
      has_more: from + data.length < all.length,
      first_id: data[0]?.id,
      last_id: data.at(-1)?.id,
    };
  }

  /** Says whether the request was one of these APIs'. */
  async function handle(request, response) {
    const url = new URL(request.url, `http://${request.headers.host}`);
    const [, anthropic, kind, name, action] =
      /^\/v1(\/messages)?\/(batches|files)(?:\/([\w-]+))?(?:\/(\w+))?$/.exec(url.pathname) ?? [];
    if (!kind) return false;
    const bytes = await buffer(request).catch(() => undefined);
    if (!bytes) return true;
    const isPost = request.method === 'POST';
    const what = action
      ? ({ content: 'results' }[action] ?? action)
      : name
        ? 'progress'
        : !isPost
          ? 'list'
          : kind === 'files'
            ? 'upload'
            : 'create';
    const batch = mock.batches.find(({ id }) => id === name?.replace(/-(output|errors)$/, ''));
    try {
      const fault = await onRequest(what, batch, request);
      if (fault === 'hang up') return Boolean(response.destroy());
      if (typeof fault === 'number') throw refuse(fault, `Mock error ${fault}`);
      if (name && !batch) throw refuse(404, 'No such batch.');
      if (what === 'results') {
        const isOfFile = ({ reply }) => kind !== 'files' || name.endsWith('output') === Boolean(reply.usage);
        const lines = batch.results
          .filter(isOfFile)
          .toReversed()
          .map((result) => `${JSON.stringify(lineOf(batch, result))}\n`);
        return Boolean(response.end(lines.slice(0, fault ? lines.length >> 1 : undefined).join('')));
      }
      if (what === 'cancel' && hasEnded(batch)) throw refuse(anthropic ? 400 : 409, 'The batch has ended.');
      if (what === 'cancel') batch.isCancelled = true;
      const isAskedAbout = (each) => what === 'list' || (what === 'progress' && each === batch);
      for (const each of mock.batches)
        if (isAskedAbout(each) && !each.failure && (!mock.isHeld || each.isCancelled)) run(each);
      const requestsIn = ({ requests }) => requests.map(({ custom_id, params }) => ({ custom_id, body: params }));
      const value = await {
        list: () => list(Boolean(anthropic), url.searchParams),
        upload: () => upload(request, bytes),
        create: () =>
          anthropic
            ? create('anthropic', requestsIn(JSON.parse(bytes)), bytes.length, { origin: url.origin })
            : createFromFile(JSON.parse(bytes)),
        progress: () => describe(batch),
        cancel: () => describe(batch),
      }[what]();
      if (fault) response.destroy();
      else response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(value));
    } catch (error) {
      const status = error.status ?? 400;
      response
        .writeHead(status, { 'content-type': 'application/json' })
        .end(JSON.stringify(errorOf(status, error.message)));
    }
    return true;
  }

  return mock;
}
