import type * as Batches from '@anthropic-ai/sdk/resources/messages/batches';
import type { ModelConfig } from '../../config/schema.js';
import { type BatchApi, type BatchLine, type LineOutcome, mayPass } from '../../contract/batch.js';
import { AnthropicReader } from '../anthropic-reply.js';
import { anthropicAddress } from '../anthropic-request.js';
import { thinkingFor } from '../anthropic-thinking.js';
import { statusOfType } from '../failure.js';
import { BatchServer, CLOCK_SKEW_MS } from './http.js';
import { notRun, readWhole } from './whole-reply.js';

type Result = Batches.MessageBatchIndividualResponse;

export function anthropicBatches(config: ModelConfig, apiKey: string | undefined): BatchApi {
  const { url, headers } = anthropicAddress(config, apiKey);
  const server = new BatchServer(url, headers, config, apiKey);
  const pathOf = (id: string): string => `/batches/${encodeURIComponent(id)}`;
  const list = (signal: AbortSignal): AsyncGenerator<Batches.MessageBatch> =>
    server.list('/batches', 'after_id', signal);
  // The batch names an address for these, but the key goes to no other than the user's own.
  const resultsOf = (id: string, signal: AbortSignal): AsyncGenerator<Result> =>
    server.lines({ path: `${pathOf(id)}/results`, signal });

  function* bodyOf(lines: Iterable<BatchLine>): Generator<string> {
    let before = '{"requests":[';
    for (const { id, body, outputLimit } of lines) {
      const { stream, ...params } = JSON.parse(body);
      if (outputLimit) {
        const { thinking } = thinkingFor(config.model, undefined, outputLimit, { thinking: params.thinking });
        Object.assign(params, { max_tokens: outputLimit, thinking });
      }
      yield before + JSON.stringify({ custom_id: id, params } satisfies Batches.BatchCreateParams.Request);
      before = ',';
    }
    yield ']}';
  }

  function outcomeOf({ result }: Result): LineOutcome {
    if (result.type === 'errored') {
      const status = statusOfType(result.error?.error?.type);
      return {
        refusal: { status, body: server.withoutSecrets(JSON.stringify(result.error ?? {})) },
        mayPass: mayPass(status),
      };
    }
    if (result.type !== 'succeeded') return notRun(`The batch ended before the request had run (${result.type}).`);
    const { message } = result;
    return readWhole(new AnthropicReader(`anthropic/${config.model}`), () => [
      { type: 'message_start', message: { usage: message.usage } },
      ...message.content.map((block, index) => ({ type: 'content_block_start', index, content_block: block })),
      { type: 'message_delta', delta: { stop_reason: message.stop_reason, stop_details: message.stop_details } },
    ]);
  }

  return {
    verify: async (signal) => void (await list(signal).next()),
    send: async (_key, lines, signal) =>
      (await server.json<Batches.MessageBatch>({ path: '/batches', body: bodyOf(lines), signal })).id,

    /** A batch here carries nothing of ours but its requests' ids, and shows those only once it has ended. */
    async find({ requests, sentAt, others, holds }, signal) {
      let isUndecided = false;
      for await (const { id, created_at, request_counts, processing_status } of list(signal)) {
        if (Date.parse(created_at) < sentAt - CLOCK_SKEW_MS) break;
        if (others.has(id) || total(request_counts) !== requests) continue;
        if (processing_status !== 'ended') isUndecided = true;
        else
          for await (const { custom_id } of resultsOf(id, signal)) {
            if (holds(custom_id)) return { id };
            break;
          }
      }
      return isUndecided ? 'undecided' : 'absent';
    },

    async progress(id, signal) {
      const { request_counts: counts, processing_status } = await server.json<Batches.MessageBatch>({
        path: pathOf(id),
        signal,
      });
      return { finished: total(counts) - counts.processing, hasEnded: processing_status === 'ended' };
    },

    async *results(id, signal) {
      for await (const result of resultsOf(id, signal)) yield { id: result.custom_id, ...outcomeOf(result) };
    },

    cancel: (id, signal) => server.json({ path: `${pathOf(id)}/cancel`, body: '', signal }),
  };
}

const total = ({ processing, succeeded, errored, canceled, expired }: Batches.MessageBatchRequestCounts): number =>
  processing + succeeded + errored + canceled + expired;
