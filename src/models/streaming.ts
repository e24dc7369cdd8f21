import type { Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import type { Dispatcher } from 'undici';
import type { ModelFailure, Reply } from '../contract/model.js';
import { deferred } from '../util/deferred.js';
import { connectionsTo } from './connections.js';
import {
  CUT_SHORT,
  type Headers,
  MAX_REPLY_CHARS,
  MAX_STREAM_BYTES,
  networkFailure,
  responseFailure,
  TOO_LARGE,
  withProgress,
} from './failure.js';
import type { ReplyReader, WireFormat } from './model.js';
import { type Model, type ModelCall, ModelError } from './model.js';

const MAX_ERROR_CHARS = 64 * 1024;

/** Uses undici's lowest-level API, since a response stream drops the data that it holds if its connection breaks. */
export function streamingModel(format: WireFormat, stallTimeout: number): Model {
  const { origin, pathname, search } = format.url;
  const headers = { 'content-type': 'application/json', 'user-agent': 'offshoot', ...format.headers };
  const timeout = Math.ceil(stallTimeout);
  const request = { origin, path: pathname + search, method: 'POST', headersTimeout: timeout, bodyTimeout: timeout };
  return async (call) => {
    call.signal.throwIfAborted();
    const connections = connectionsTo(format.url);
    const response = new StreamedResponse(format.reader(call), call, (error) =>
      networkFailure(error, origin, stallTimeout),
    );
    connections.dispatch(sentOnce(request, format.encode(call), headers), response);
    return response.result.promise;
  };
}

/** Undici keeps a whole body until the reply has ended. One that it has to iterate over is freed once it is written. */
function sentOnce(request: Dispatcher.DispatchOptions, text: string, headers: object): Dispatcher.DispatchOptions {
  const bytes = Buffer.from(text);
  return {
    headers: { 'content-length': String(bytes.length), ...headers },
    body: drain([bytes]) as unknown as Readable,
    ...request,
  };
}

function* drain(chunks: Buffer[]): Generator<Buffer> {
  yield* chunks.splice(0);
}

function failureOfEvent(error: unknown): ModelFailure {
  if (error instanceof ModelError) return error.failure;
  return { kind: 'transient', message: `The stream held an event that cannot be read (${(error as Error).name}).` };
}

class StreamedResponse implements Dispatcher.DispatchHandler {
  readonly result = deferred<Reply>();
  private readonly decoder = new StringDecoder();
  private readonly parser = createParser({ onEvent: ({ data }) => this.onEvent(data) });
  private controller: Dispatcher.DispatchController | undefined;
  private refusal: { status: number; headers: Headers; body: string } | undefined;
  private readonly chunks: Buffer[] = [];
  private text = '';
  private chars = 0;
  private bytes = 0;
  private hasEvents = false;
  private settled = false;

  constructor(
    private readonly reader: ReplyReader,
    private readonly call: ModelCall,
    private readonly describeBreak: (error: Error) => ModelFailure,
  ) {
    call.signal.addEventListener('abort', this.onAbort);
    call.onBegin?.(() => reader.soFar());
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller;
    if (this.settled) this.hangUp();
  }

  onResponseStart(_: unknown, status: number, headers: Headers): void {
    const isStream = status < 300 && !/^(application\/json|text\/html)/.test(String(headers['content-type']));
    this.refusal = isStream ? undefined : { status, headers, body: '' };
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    this.bytes += chunk.length;
    if (this.settled) this.hangUp();
    else if (!this.refusal) {
      // One read of the socket often holds many chunks. They are parsed, and their text passed on, as one.
      if (this.chunks.push(chunk) === 1) queueMicrotask(() => this.feed());
    } else {
      this.refusal.body += this.decoder.write(chunk);
      if (this.refusal.body.length > MAX_ERROR_CHARS) this.end(CUT_SHORT);
    }
  }

  onResponseEnd(): void {
    this.controller = undefined;
    // Some servers leave out the blank line after their last event.
    if (!this.refusal) this.feed('\n\n');
    this.end(CUT_SHORT);
  }

  onResponseError(_: unknown, error: Error): void {
    this.controller = undefined;
    this.feed();
    this.end(this.describeBreak(error));
  }

  private onEvent(data: string): void {
    if (data === '' || this.reader.done) return;
    this.text += this.reader.read(data);
    this.hasEvents = true;
  }

  private feed(ending = ''): void {
    if (this.settled) return;
    let failure: ModelFailure | undefined;
    try {
      this.parser.feed(this.decoder.write(this.takeChunks()) + ending);
    } catch (error) {
      failure = failureOfEvent(error);
    }
    const { text } = this;
    this.text = '';
    this.chars += text.length;
    if (this.chars > MAX_REPLY_CHARS || this.bytes > MAX_STREAM_BYTES) failure = TOO_LARGE;
    else if (text) this.call.onText(text);
    this.call.onData?.();

    if (failure) this.fail(failure);
    else if (this.reader.done) this.end(CUT_SHORT);
  }

  private takeChunks(): Buffer {
    return this.chunks.length === 1 ? (this.chunks.pop() as Buffer) : Buffer.concat(this.chunks.splice(0));
  }

  /** A reply that has its finish reason is whole, whatever then happens to the connection. */
  private end(otherwise: ModelFailure): void {
    if (this.settled) return;
    const { refusal } = this;
    let reply: Reply | undefined;
    try {
      reply = this.reader.reply();
    } catch (error) {
      this.fail(failureOfEvent(error));
      return;
    }
    // Reasoning and arguments are not counted as they come, but only a long stream can hold too much of them.
    if (reply && this.bytes > MAX_REPLY_CHARS && JSON.stringify(reply).length > MAX_REPLY_CHARS) this.fail(TOO_LARGE);
    else if (reply) {
      this.settle();
      this.result.resolve(reply);
    } else this.fail(refusal ? responseFailure(refusal.status, refusal.headers, refusal.body) : otherwise);
  }

  private fail(failure: ModelFailure): void {
    const progress = { hasEvents: this.hasEvents, hasContent: this.reader.hasContent };
    this.giveUp(new ModelError(withProgress(failure, progress)));
  }

  private readonly onAbort = (): void => this.giveUp(this.call.signal.reason);

  private giveUp(reason: unknown): void {
    this.settle();
    this.result.reject(reason);
    this.hangUp();
  }

  private settle(): void {
    this.settled = true;
    this.call.signal.removeEventListener('abort', this.onAbort);
  }

  private hangUp(): void {
    this.controller?.abort(new Error('The reply is no longer wanted.'));
  }
}
