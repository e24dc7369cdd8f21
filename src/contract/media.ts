import { Unreadable } from './errors.js';
import type { MediaBlock } from './message.js';

/** In base64 this still fits the 32 MB that vendors take in one request. */
const MAX_MEDIA_BYTES = 20 * 2 ** 20;

/** The kinds that every vendor takes, by how their files begin. A file's name may be wrong, and vendors check. */
const SIGNATURES = Object.entries({
  'image/png': /^\x89PNG\r\n/,
  'image/jpeg': /^\xff\xd8\xff/,
  'image/gif': /^GIF8[79]a/,
  'image/webp': /^RIFF.{4}WEBP/s,
});

/** Readers look this far for a PDF's header, since mail and web servers leave bytes before it. */
const PDF_HEADER_WITHIN = 1024;

/** Nothing if the bytes are neither an image nor a PDF. Throws, with the file's `name`, if they are too many. */
export function mediaOf(bytes: Buffer, name: string): MediaBlock | undefined {
  const start = bytes.toString('latin1', 0, 12);
  const [mediaType] = SIGNATURES.find(([, signature]) => signature.test(start)) ?? [];
  const offset = mediaType ? 0 : startOfPdf(bytes);
  if (offset < 0) return undefined;
  if (bytes.length > MAX_MEDIA_BYTES)
    throw new Unreadable(`${name} is larger than the ${MAX_MEDIA_BYTES / 2 ** 20} MB that a model can be shown.`);
  const data = bytes.toString('base64', offset);
  return mediaType ? { type: 'image', mediaType, data } : { type: 'document', mediaType: 'application/pdf', data };
}

/** Or -1. A text may mention the header, or show a PDF in a diff, and an archive may hold one. But none ends as a PDF does. */
function startOfPdf(bytes: Buffer): number {
  const start = bytes.toString('latin1', 0, PDF_HEADER_WITHIN);
  const at = start.search(/%PDF-\d/);
  const isAfterBlanks = at >= 0 && /^(\xef\xbb\xbf)?[\s\0]*$/.test(start.slice(0, at));
  const end = bytes.toString('latin1', Math.max(0, bytes.length - PDF_HEADER_WITHIN));
  return isAfterBlanks || (at > 0 && /[\r\n]%%EOF[\s\0]*$/.test(end)) ? at : -1;
}
