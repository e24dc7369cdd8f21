import type { ToolOutput } from '../../contract/message.js';
import type { NetworkAccess } from '../../contract/network.js';
import { excerpt, head, oneLine } from '../../util/text.js';
import { webAddress } from '../network/download.js';
import { HostRefused } from '../network/guard.js';
import type { Reader, Web } from '../network/web.js';
import { Arguments } from './arguments.js';
import { toContent } from './content.js';
import { WEB_FETCH_PARAMETERS } from './definitions.js';
import { linesOf, rangeOf, showLines } from './lines.js';

const MAX_LINE = 2000;
/** For the notes around a page's lines. */
const NOTE_BYTES = 100;

/** `maxBytes` is the most that an agent takes in one result. */
export type FetchingChild = Reader & NetworkAccess & { maxBytes?: number };

export async function webFetch(values: Record<string, unknown>, reader: FetchingChild, web: Web): Promise<ToolOutput> {
  const args = new Arguments(WEB_FETCH_PARAMETERS, values);
  const given = args.text('url').trim();
  // A table's cell often says only example.com.
  const url = webAddress(/^[a-z][\w+.-]*:(?!\d)/i.test(given) ? given : `https://${given}`);
  const range = rangeOf(args);
  const fetched = await web.fetch(url, reader, range.offset > 1);
  const use = { type: 'fetched', url: url.href, digest: fetched.digest } as const;
  if ('error' in fetched) {
    reader.report?.(use);
    if (fetched.error instanceof HostRefused) reader.report?.({ type: 'refused', host: fetched.error.host });
    throw fetched.error;
  }
  const { page } = fetched;
  reader.report?.({ ...use, page: page.url });
  if ('media' in page) return { content: `[${page.url}: ${page.media.mediaType}]`, media: [page.media] };
  const title = `[${oneLine(page.url, 500)}]`;
  const maxBytes = reader.maxBytes && reader.maxBytes - title.length - NOTE_BYTES;
  const text =
    showLines(wrapped(page.text), { ...range, maxBytes }, page.url) ||
    '[The page has no text. Its scripts are not run.]';
  return { content: toContent(`${title}\n${text}`) };
}

/** A page may be one line, as JSON often is, and a child has no other tool with which to see the rest. */
function* wrapped(text: string): Generator<string> {
  for (let line of linesOf(text)) {
    while (line.length > MAX_LINE) {
      const part = excerpt(line, 0, head(line, MAX_LINE).length);
      yield part;
      line = line.slice(part.length);
    }
    yield line;
  }
}
