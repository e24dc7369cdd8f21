import { attachmentOf } from '../../config/tasks/attachment.js';
import type { Descriptor } from '../../contract/child.js';
import { refuseExcess } from '../../contract/limits.js';
import type { InputBlock } from '../../contract/message.js';
import type { Attachment } from '../../contract/request.js';
import { messageOf } from '../../util/errors.js';
import { readBytes } from '../../util/files/io.js';
import { Access, type AccessScope } from '../../workspace/sandbox/access.js';

export type Attached = Pick<Descriptor, 'unattached'> & { prompt: InputBlock[] };
type Bytes = Exclude<Attachment, string>;

/** Tasks that are given the same bytes get one block, which is then hashed and stored once. */
const blocks = new WeakMap<Uint8Array, { name: string; block: InputBlock }>();

/**
 * Bytes come before the prompt, since they are likely to be the same for many tasks, and so part of what is cached.
 * If a path cannot be read, none is attached, and `unattached` says why.
 */
export function withAttachments(prompt: InputBlock[], attach: Attachment[], scope: AccessScope): Attached {
  const access = new Access(scope);
  const given = [...attach.filter((each) => typeof each !== 'string').map(fromBytes), ...prompt];
  refuseExcess('attach', given);
  const paths = attach.filter((each) => typeof each === 'string');
  try {
    const content = [
      ...given,
      ...paths.map((path) => attachmentOf(path, () => readBytes(access.resolve(path, 'read')))),
    ];
    refuseExcess('attach', content);
    return { prompt: content };
  } catch (error) {
    return { prompt: given, unattached: { paths, why: messageOf(error) } };
  }
}

function fromBytes(given: Bytes): InputBlock {
  const { name, bytes } = given instanceof Uint8Array ? { name: 'attachment', bytes: given } : given;
  const known = blocks.get(bytes);
  const block = known?.name === name ? known.block : attachmentOf(name, () => Buffer.from(bytes));
  blocks.set(bytes, { name, block });
  return block;
}
