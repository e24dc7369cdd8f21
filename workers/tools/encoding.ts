import { isUtf8 } from 'node:buffer';
import { isBinary } from '../../src/util/files/io.js';

const BYTE_ORDER_MARK = '\ufeff';
const UTF16: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };

const utf16Of = (bytes: Buffer): string | undefined => UTF16[bytes.toString('hex', 0, 2)];

/** Why a file cannot be rewritten without damage, or nothing if it is UTF-8 text. */
export function whyNotUtf8(bytes: Buffer): string | undefined {
  if (utf16Of(bytes)) return 'it is UTF-16';
  if (isBinary(bytes)) return 'it is binary';
  return isUtf8(bytes) ? undefined : 'it is in another encoding, such as Windows-1252';
}

/** A file's text for reading, or nothing if it is binary. Bytes that are not UTF-8 are taken for Latin-1. */
export function decode(bytes: Buffer): string | undefined {
  const utf16 = utf16Of(bytes);
  if (utf16) return new TextDecoder(utf16).decode(bytes);
  if (isBinary(bytes)) return undefined;
  const text = bytes.toString();
  if (isUtf8(bytes)) return text.startsWith(BYTE_ORDER_MARK) ? text.slice(1) : text;
  // One that has other characters beyond ASCII is UTF-8 with a damaged spot.
  return /[\u0080-\ufffc]/.test(text) ? text : bytes.toString('latin1');
}

/**
 * A model sees neither a byte-order mark nor carriage returns, so what it writes over a file gets those of the old text.
 * A line that was there keeps its own ending, and a new one gets the commonest.
 */
export function inStyleOf(old: string, content: string): string {
  const mark = old.startsWith(BYTE_ORDER_MARK) && !content.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : '';
  if (!old.includes('\r\n') || content.includes('\r\n')) return mark + content;
  const endings = new Map<string, string[]>();
  let lead = 0;
  for (const [, line = '', ending = ''] of [...old.matchAll(/(?<=^|\n)([^\n]*?)(\r?\n)/g)].reverse()) {
    if (!endings.get(line)?.push(ending)) endings.set(line, [ending]);
    lead += ending === '\n' ? -1 : 1;
  }
  const usual = lead >= 0 ? '\r\n' : '\n';
  return (mark + content).replace(/(?<=^|\n)([^\n]*)\n/g, (_, line) => line + (endings.get(line)?.pop() ?? usual));
}
