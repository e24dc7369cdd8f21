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
  'application/pdf': /^%PDF-\d/,
});

/** Nothing if the bytes are neither an image nor a PDF. Throws, with the file's `name`, if they are too many. */
export function mediaOf(bytes: Buffer, name: string): MediaBlock | undefined {
  const start = bytes.toString('latin1', 0, 12);
  const [mediaType] = SIGNATURES.find(([, signature]) => signature.test(start)) ?? [];
  if (!mediaType) return undefined;
  if (bytes.length > MAX_MEDIA_BYTES)
    throw new Unreadable(`${name} is larger than the ${MAX_MEDIA_BYTES / 2 ** 20} MB that a model can be shown.`);
  const data = bytes.toString('base64');
  return mediaType === 'application/pdf' ? { type: 'document', mediaType, data } : { type: 'image', mediaType, data };
}
