import { attachmentOf } from '../../config/tasks/attachment.js';
import { refuseExcess } from '../../contract/limits.js';
import type { InputBlock, MediaBlock } from '../../contract/message.js';
import { readBytes } from '../../util/files/io.js';
import { Access, type AccessScope } from '../../workspace/sandbox/access.js';

/** Tasks that are given the same bytes get one block, which is then hashed and stored once. */
const blocks = new WeakMap<Uint8Array, MediaBlock>();

/** Bytes come before the prompt, since they are likely to be the same for many tasks, and so part of what is cached. */
export function withAttachments(
  prompt: InputBlock[],
  attach: (string | Uint8Array)[],
  scope: AccessScope,
): InputBlock[] {
  const access = new Access(scope);
  const given = attach.filter((each) => typeof each !== 'string').map(fromBytes);
  const read = attach.filter((each) => typeof each === 'string').map((path) => fromFile(path, access));
  const content = [...given, ...prompt, ...read];
  refuseExcess('attach', content);
  return content;
}

function fromBytes(bytes: Uint8Array): MediaBlock {
  const block = blocks.get(bytes) ?? attachmentOf('An attachment', () => Buffer.from(bytes));
  blocks.set(bytes, block);
  return block;
}

const fromFile = (path: string, access: Access): MediaBlock =>
  attachmentOf(path, () => readBytes(access.resolve(path, 'read')));
