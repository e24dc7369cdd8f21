import { invalid } from '../../contract/errors.js';
import { mediaOf } from '../../contract/media.js';
import type { MediaBlock } from '../../contract/message.js';
import { messageOf } from '../../util/errors.js';

const CAUSES: Record<string, string> = {
  ENOENT: 'does not exist',
  EISDIR: 'is a folder',
  ENXIO: 'is not a regular file',
  EFBIG: 'is too large',
};

export function attachmentOf(name: string, read: () => Buffer): MediaBlock {
  try {
    const block = mediaOf(read(), name);
    if (block) return block;
    throw new Error(`${name} is not a PNG, JPEG, GIF, WebP or PDF file.`);
  } catch (error) {
    const cause = CAUSES[(error as NodeJS.ErrnoException).code ?? ''];
    throw invalid(`attach: ${cause ? `${name} ${cause}.` : messageOf(error)}`);
  }
}
