import { randomUUID } from 'node:crypto';
import type { Batch, BatchCreateParams } from 'openai/resources/batches';
import type { ChatCompletion } from 'openai/resources/chat/completions';
import type { Response } from 'openai/resources/responses/responses';
import type { ModelConfig } from '../../config/schema.js';
import {
  type BatchApi,
  BatchError,
  type BatchLine,
  type LineOutcome,
  mayPass,
  type Refusal,
  TOO_LARGE,
} from '../../contract/batch.js';
import { endpoint } from '../model.js';
import { openAiAddress } from '../openai-address.js';
import { OpenAiReader } from '../openai-reply.js';
import { ResponsesReader } from '../responses-reply.js';
import { BatchServer, CLOCK_SKEW_MS } from './http.js';
import { notRun, readWhole } from './whole-reply.js';

/** A line of a batch's output file or error file. The SDK has no type for it. */
interface Result {
  custom_id: string;
  response: { status_code: number; body: unknown } | null;
  error: { code: string; message: string } | null;
}

const ENDED: Batch['status'][] = ['completed', 'failed', 'expired', 'cancelled'];

export function openAiBatches(config: ModelConfig, apiKey: string | undefined): BatchApi {
  const isChat = config.api === 'openai-chat';
  const api = isChat ? 'chat/completions' : 'responses';
  const { url, headers, isOpenAi } = openAiAddress(config, apiKey, api);
  const server = new BatchServer(
    endpoint(url.href, (path) => path.slice(0, -`/${api}`.length)),
    headers,
    config,
    apiKey,
  );
  const route = `/v1/${api}` as const;
  const author = `${config.api}/${config.model}`;
  const pathOf = (id: string): string => `/batches/${encodeURIComponent(id)}`;
  const list = (signal: AbortSignal): AsyncGenerator<Batch> => server.list('/batches', 'after', signal);

  function lineOf({ id, body: streamed, outputLimit }: BatchLine): string {
    const { stream, stream_options, service_tier, ...body } = JSON.parse(streamed);
    const limitName = isOpenAi || body.max_completion_tokens ? 'max_completion_tokens' : 'max_tokens';
    if (outputLimit) body[isChat ? limitName : 'max_output_tokens'] = outputLimit;
    return `${JSON.stringify({ custom_id: id, method: 'POST', url: route, body })}\n`;
  }

  function* formOf(boundary: string, key: string, lines: Iterable<BatchLine>): Generator<string> {
    const part = `--${boundary}\r\nContent-Disposition: form-data; name=`;
    yield `${part}"purpose"\r\n\r\nbatch\r\n${part}"file"; filename="${key}.jsonl"\r\n`;
    yield 'Content-Type: application/octet-stream\r\n\r\n';
    for (const line of lines) yield lineOf(line);
    yield `\r\n--${boundary}--\r\n`;
  }

  function outcomeOf({ response, error }: Result): LineOutcome {
    if (!response) return notRun(server.withoutSecrets(error?.message ?? 'The batch has no response to the request.'));
    const { status_code: status, body } = response;
    if (status >= 300)
      return {
        refusal: { status, body: server.withoutSecrets(JSON.stringify(body ?? error)) },
        mayPass: mayPass(status),
      };
    return isChat
      ? readWhole(new OpenAiReader(author, false), () => chatEvents(body as ChatCompletion))
      : readWhole(new ResponsesReader(author, false, undefined), () => responseEvents(body as Response));
  }

  function refusalOf({ errors }: Batch): Refusal {
    const [error] = errors?.data ?? [];
    const body = server.withoutSecrets(`The batch failed: ${error?.message ?? 'no cause was given.'}`);
    return { status: /^(token|request)_limit_exceeded$/.test(error?.code ?? '') ? TOO_LARGE : 400, body };
  }

  return {
    verify: async (signal) => void (await list(signal).next()),

    async send(key, lines, signal) {
      const boundary = randomUUID();
      const type = `multipart/form-data; boundary=${boundary}`;
      const file = await server
        .json<{ id: string }>({ path: '/files', body: formOf(boundary, key, lines), type, signal })
        // A file is no batch yet, so whatever became of it, nothing has been paid for.
        .catch((error: BatchError) =>
          Promise.reject(new BatchError(error.message, error.refusal ?? { status: 503, body: error.message })),
        );
      const batch: BatchCreateParams = {
        input_file_id: file.id,
        endpoint: route,
        completion_window: '24h',
        metadata: { offshoot: key },
      };
      return (await server.json<Batch>({ path: '/batches', body: JSON.stringify(batch), signal })).id;
    },

    async find({ key, sentAt }, signal) {
      for await (const { id, created_at, metadata } of list(signal)) {
        if (metadata?.offshoot === key) return { id };
        if (created_at * 1000 < sentAt - CLOCK_SKEW_MS) break;
      }
      return 'absent';
    },

    async progress(id, signal) {
      const batch = await server.json<Batch>({ path: pathOf(id), signal });
      const { completed = 0, failed = 0 } = batch.request_counts ?? {};
      const refusal = batch.status === 'failed' ? refusalOf(batch) : undefined;
      return { finished: completed + failed, hasEnded: ENDED.includes(batch.status), refusal };
    },

    async *results(id, signal) {
      const { output_file_id, error_file_id } = await server.json<Batch>({ path: pathOf(id), signal });
      for (const file of [output_file_id, error_file_id]) {
        if (!file) continue;
        for await (const result of server.lines<Result>({ path: `/files/${encodeURIComponent(file)}/content`, signal }))
          yield { id: result.custom_id, ...outcomeOf(result) };
      }
    },

    cancel: (id, signal) => server.json({ path: `${pathOf(id)}/cancel`, body: '', signal }),
  };
}

function chatEvents({ choices, ...rest }: ChatCompletion): object[] {
  const streamed = choices.map(({ message, ...choice }) => ({
    ...choice,
    delta: { ...message, tool_calls: message.tool_calls?.map((call, index) => ({ ...call, index })) },
  }));
  return [{ ...rest, choices: streamed }];
}

const responseEvents = (response: Response): object[] => [
  ...(response.output ?? []).map((item) => ({ type: 'response.output_item.done', item })),
  { type: `response.${response.status ?? 'completed'}`, response },
];
