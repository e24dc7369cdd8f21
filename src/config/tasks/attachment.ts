import { invalid } from '../../contract/errors.js';
import { mediaOf } from '../../contract/media.js';
import type { InputBlock } from '../../contract/message.js';
import { messageOf } from '../../util/errors.js';
import { BadDocument } from '../documents/archive.js';
import { documentText } from '../documents/text.js';

const CAUSES: Record<string, string> = {
  ENOENT: 'does not exist',
  EACCES: 'cannot be read: permission denied',
  EISDIR: 'is a folder',
  ENXIO: 'is not a regular file',
  EFBIG: 'is too large',
};

const WEB_ADDRESS = 'is a web address, not a file; name it in the prompt, and allow its host with --network';

/** An image or a PDF as it is, and any other document as text under its name. */
export function attachmentOf(name: string, read: () => Buffer): InputBlock {
  try {
    const bytes = read();
    return mediaOf(bytes, name) ?? { type: 'text', text: enclosed(name, documentText(bytes)) };
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    const words = messageOf(error).replace(/\.$/, '');
    const isAddress = code === 'ENOENT' && /^https?:\/\//i.test(name);
    const cause = isAddress ? WEB_ADDRESS : (CAUSES[code ?? ''] ?? (error instanceof BadDocument && words));
    throw invalid(`attach: ${cause ? `${name} ${cause}` : words}.`);
  }
}

/** A document cannot close its element, and so pass for a part of the prompt. */
const enclosed = (name: string, text: string): string =>
  `<attachment name=${JSON.stringify(name)}>\n${text.replace(/<(\/attachment)/gi, '‹$1').replace(/\n$/, '')}\n</attachment>`;
