import { posix } from 'node:path';
import type AdmZip from 'adm-zip';
import { load } from '../../util/files/paths.js';
import { MB, utf8 } from '../text.js';

const CHUNK_BYTES = 256 * 1024;

export type Attributes = Record<string, string | undefined>;

/** Names of elements and attributes come without their prefixes, which each program picks for itself. */
export interface XmlHandlers {
  open?(name: string, attributes: Attributes): void;
  text?(text: string): void;
  close?(name: string): void;
}

export interface Relation {
  id: string;
  /** The last word of its type, such as `styles`. */
  type: string;
  part: string;
}

/** Its message goes after the file's name. */
export class BadDocument extends Error {}

export const isZip = (bytes: Buffer): boolean => bytes.toString('latin1', 0, 4) === 'PK\x03\x04';

/** As Office saved files before 2007, and still does if they have a password. */
export const isOldOffice = (bytes: Buffer): boolean => bytes.toString('hex', 0, 4) === 'd0cf11e0';

const local = (name: string): string => name.slice(name.indexOf(':') + 1);

/** The XML parts of a `.docx` or an `.xlsx`. */
export class Archive {
  private readonly entries: Map<string, AdmZip.IZipEntry>;
  /** The parts that were read only in part, as a sheet is for its header. */
  private readonly unpacked = new Map<string, Buffer>();
  private unpackedBytes = 0;

  constructor(
    bytes: Buffer,
    private readonly maxUnpacked: number,
  ) {
    const Zip = load('adm-zip') as typeof AdmZip;
    const entries = orDamaged(() => new Zip(bytes).getEntries());
    this.entries = new Map(entries.map((entry) => [entry.entryName.toLowerCase(), entry]));
  }

  /** The document or the workbook itself. Its kind is its root element, since a program may put it in any folder. */
  get main(): { part: string; kind: string | undefined } | undefined {
    const part = this.relationsOf('').find(({ type }) => type === 'officeDocument')?.part;
    if (!part?.toLowerCase().endsWith('.xml')) return undefined;
    let kind: string | undefined;
    this.readInSteps(part, { open: (name) => (kind ??= name) }).next();
    return { part, kind };
  }

  relationsOf(part: string): Relation[] {
    const folder = posix.dirname(part);
    const list = posix.join(folder, '_rels', `${posix.basename(part)}.rels`);
    const relations: Relation[] = [];
    if (!this.entries.has(list.toLowerCase())) return relations;
    this.read(list, {
      open(_, { Id: id, Type: type = '', Target: target = '' }) {
        if (id) relations.push({ id, type: posix.basename(type), part: posix.resolve('/', folder, target).slice(1) });
      },
    });
    return relations;
  }

  read(part: string, handlers: XmlHandlers): void {
    for (const _ of this.readInSteps(part, handlers));
  }

  /** Pauses after each piece, so that the caller can pass on what its handlers have gathered. */
  *readInSteps(part: string, { open, text, close }: XmlHandlers): Generator<void> {
    const bytes = this.unpacked.get(part) ?? this.unpack(part);
    this.unpacked.set(part, bytes);
    const parser = new (load('saxes') as typeof import('saxes')).SaxesParser({ position: false });
    parser.on('opentag', ({ name, attributes: found }) => {
      const attributes = found as Attributes;
      for (const key in attributes) if (key.includes(':')) attributes[local(key)] ??= attributes[key];
      open?.(local(name), attributes);
    });
    parser.on('closetag', ({ name }) => close?.(local(name)));
    for (const event of ['text', 'cdata'] as const) parser.on(event, (found) => text?.(found));
    parser.on('error', () => {
      throw damaged();
    });
    const decoder = utf8();
    for (let at = 0; at < bytes.length; at += CHUNK_BYTES) {
      parser.write(orDamaged(() => decoder.decode(bytes.subarray(at, at + CHUNK_BYTES), { stream: true })));
      yield;
    }
    parser.close();
    this.unpacked.delete(part);
  }

  /** The library unpacks no more than an entry says that it holds. */
  private unpack(part: string): Buffer {
    const entry = this.entries.get(part.toLowerCase());
    if (!entry) throw damaged();
    this.unpackedBytes += entry.header.size;
    if (this.unpackedBytes > this.maxUnpacked)
      throw new BadDocument(`is larger than ${this.maxUnpacked / MB} MB when unpacked`);
    return orDamaged(() => entry.getData());
  }
}

const damaged = (): Error => new BadDocument('is damaged or cut short; open it and save it again');

function orDamaged<T>(read: () => T): T {
  try {
    return read();
  } catch {
    throw damaged();
  }
}
