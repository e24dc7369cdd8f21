import { unlessAborted } from '../../util/abort.js';
import type { Clock } from '../../util/clock.js';
import { messageOf } from '../../util/errors.js';
import { digestOf } from '../../util/files/digest.js';
import { Downloader } from './download.js';
import { type Page, PageReader } from './page.js';

const SHARED_MS = 5 * 60_000;
const MAX_SHARED_CHARS = 50_000_000;

/** `digest` tells whether a later fetch got the same. */
export type Fetched = { digest: string } & ({ page: Page } | { error: unknown });

export interface Reader {
  /** Only readers of one run share pages, so a new run never sees an old page. */
  run: string;
  id: string;
  hosts: readonly string[];
  signal: AbortSignal;
}

interface Shared {
  fetched: Promise<Fetched>;
  at: number;
  size: number;
  readers: Set<string>;
  waiting: number;
  /** Present while it is being fetched. */
  stop: AbortController | undefined;
}

/** Fetches pages for all of a process's children. */
export class Web {
  private readonly shared = new Map<string, Shared>();
  private readonly downloader: Downloader;
  private readonly pages: PageReader;
  private size = 0;

  constructor(private readonly clock: Clock) {
    this.downloader = new Downloader(clock);
    this.pages = new PageReader(clock);
  }

  /** A reader that asks again wants to see what has changed, unless it `readsOn` in a long text. Rejects only if it is stopped. */
  async fetch(url: URL, { run, id, hosts, signal }: Reader, readsOn = false): Promise<Fetched> {
    // With other hosts, a redirect might have been refused.
    const key = JSON.stringify([run, hosts, url]);
    const known = this.shared.get(key);
    const isRecent = known && this.clock.monotonic() - known.at < SHARED_MS;
    const isUsable = known && (known.stop || (known.readers.has(id) ? readsOn : isRecent));
    const entry = isUsable ? known : this.begin(key, url, hosts);
    entry.readers.add(id);
    entry.waiting++;
    const fetched = await unlessAborted(entry.fetched, signal);
    if (--entry.waiting === 0 && entry.stop) this.drop(key, entry);
    if (!fetched) throw new Error('Stopped, with its turn.');
    return fetched;
  }

  async close(): Promise<void> {
    for (const [key, entry] of this.shared) this.drop(key, entry);
    await this.pages.close();
  }

  private begin(key: string, url: URL, hosts: readonly string[]): Shared {
    this.drop(key, this.shared.get(key));
    const stop = new AbortController();
    const fetched = this.load(url, hosts, stop.signal).then((result) => {
      entry.stop = undefined;
      if ('page' in result) this.keep(key, entry, result.page);
      else this.drop(key, entry);
      return result;
    });
    const entry: Shared = { fetched, stop, at: this.clock.monotonic(), size: 0, readers: new Set(), waiting: 0 };
    this.shared.set(key, entry);
    return entry;
  }

  private async load(url: URL, hosts: readonly string[], signal: AbortSignal): Promise<Fetched> {
    try {
      const page = await this.pages.read(await this.downloader.get(url, hosts, signal), signal);
      return { page, digest: digestOf(page) };
    } catch (error) {
      return { error, digest: digestOf(messageOf(error)) };
    }
  }

  /** The oldest pages make room. */
  private keep(key: string, entry: Shared, page: Page): void {
    if (this.shared.get(key) !== entry) return;
    entry.size = key.length + ('text' in page ? page.text : page.media.data).length;
    this.size += entry.size;
    for (const [oldKey, old] of this.shared) {
      if (this.size <= MAX_SHARED_CHARS && this.clock.monotonic() - old.at < 2 * SHARED_MS) break;
      if (!old.stop) this.drop(oldKey, old);
    }
  }

  private drop(key: string, entry: Shared | undefined): void {
    if (!entry || this.shared.get(key) !== entry) return;
    this.shared.delete(key);
    this.size -= entry.size;
    entry.stop?.abort();
  }
}
