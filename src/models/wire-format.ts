import type { Reply } from '../contract/model.js';
import type { ModelCall } from './model.js';

export interface WireFormat {
  url: URL;
  headers: Record<string, string>;
  /** What a fork shares with its parent comes first in the body, so that the vendor's prompt cache hits. */
  encode(call: ModelCall): string;
  reader(call: ModelCall): ReplyReader;
}

export interface ReplyReader {
  /** Gives the text that an event adds. Throws a `ModelError` if the event reports one. */
  read(data: string): string;
  readonly done: boolean;
  /** The model has begun to write, be it text, reasoning or a call. */
  readonly hasContent: boolean;
  /** Nothing until the backend has said why the reply ends. Throws a `ModelError` if it broke off. */
  reply(): Reply | undefined;
}

/** Keeps the base's query, which some gateways need. */
export function endpoint(base: string, path: (basePath: string) => string): URL {
  const url = new URL(base);
  url.pathname = path(url.pathname.replace(/\/+$/, ''));
  return url;
}
