import { createRequire } from 'node:module';
import { MIMEType } from 'node:util';
import { Piscina } from 'piscina';
import { mediaOf } from '../../contract/media.js';
import type { MediaBlock } from '../../contract/message.js';
import { abortOnAny } from '../../util/abort.js';
import type { Clock } from '../../util/clock.js';
import { attempt } from '../../util/errors.js';
import { isBinary } from '../../util/files/io.js';
import type { Download } from './download.js';

const CONVERSION_MS = 60_000;
const HTML = ['text/html', 'application/xhtml+xml'];

/** What a model can be shown of a download. `url` is where it was found, after redirects. */
export type Page = { url: string } & ({ text: string } | { media: MediaBlock });

/** Makes pages of downloads. HTML is converted in threads, which start with the first such page. */
export class PageReader {
  private threads: Piscina | undefined;

  constructor(private readonly clock: Clock) {}

  async read({ url: { href: url }, contentType, bytes }: Download, signal: AbortSignal): Promise<Page> {
    const media = mediaOf(bytes, url);
    if (media) return { url, media };
    if (isBinary(bytes)) throw new Error(`${url} is neither text, an image nor a PDF, so it cannot be shown.`);
    const type = attempt(() => new MIMEType(contentType ?? 'text/html'));
    const { decodeBuffer } = await import('encoding-sniffer');
    const transportLayerEncodingLabel = type?.params.get('charset') ?? undefined;
    const text = decodeBuffer(bytes, { transportLayerEncodingLabel, defaultEncoding: 'UTF-8' });
    return { url, text: HTML.includes(type?.essence ?? '') ? await this.toMarkdown(text, url, signal) : text };
  }

  async close(): Promise<void> {
    await this.threads?.destroy();
  }

  private async toMarkdown(html: string, url: string, signal: AbortSignal): Promise<string> {
    this.threads ??= new Piscina({
      filename: createRequire(import.meta.url).resolve('#built/workers/markdown/main'),
      minThreads: 0,
      maxThreads: 2,
      idleTimeout: 10_000,
      resourceLimits: { maxOldGenerationSizeMb: 1024 },
      env: {},
      execArgv: [],
    }).on('error', () => {});
    const limit = abortOnAny([signal], CONVERSION_MS, this.clock);
    try {
      return await this.threads.run({ html, url }, { signal: limit.signal });
    } catch (cause) {
      throw new Error(`${url} is too large or too deeply nested to be read as Markdown.`, { cause });
    } finally {
      limit.abort();
    }
  }
}
