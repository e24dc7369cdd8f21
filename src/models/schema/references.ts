import type { JsonSchema } from '../../contract/message.js';
import { attempt } from '../../util/errors.js';
import { isObject } from '../../util/objects.js';
import { HOLDS_DATA, HOLDS_NAMED } from './keywords.js';

const UNNAMED = 'schema:/';
const META_SCHEMA = /^https?:\/\/json-schema\.org\/(draft[-/][\d-]+\/)?schema$/;
const ANY_SCHEMA = { type: ['object', 'boolean'], description: 'A JSON Schema' };

/** Finds what a schema's references point to, by pointer, id or anchor. Nothing is fetched. */
export class References {
  private readonly addresses = new Map<object, string>();
  private readonly named = new Map<string, JsonSchema>();

  constructor(private readonly root: JsonSchema) {
    this.index(root, UNNAMED);
  }

  resolve(from: JsonSchema, ref: string): unknown {
    const [path, fragment] = split(ref);
    const address = absolute(path, this.addressOf(from));
    // Some generators give every property an id, and still mean their pointers to start from the root.
    const target = this.find(address, fragment) ?? (path ? undefined : this.find(this.addressOf(this.root), fragment));
    if (target !== undefined) return target;
    if (META_SCHEMA.test(address)) return fragment ? true : ANY_SCHEMA;
    if (this.named.has(address)) throw new Error(`the reference "${ref}" points to nothing`);
    throw new Error(`"${ref}" is a remote reference, and none is fetched; copy what it points to into $defs`);
  }

  /** For `$dynamicRef` and `$recursiveRef`. Of the schemas that a value passes through, only the root may override. */
  resolveDynamic(from: JsonSchema, ref: string): unknown {
    const target = this.resolve(from, ref);
    const [, anchor] = split(ref);
    const override = this.find(this.addressOf(this.root), anchor);
    const isDynamic = (schema: unknown): boolean =>
      isObject(schema) && (anchor ? schema.$dynamicAnchor === anchor : schema.$recursiveAnchor === true);
    return isDynamic(target) && isDynamic(override) ? override : target;
  }

  private addressOf(schema: JsonSchema): string {
    return this.addresses.get(schema) ?? UNNAMED;
  }

  private find(address: string, fragment: string): unknown {
    if (!fragment.startsWith('/')) return this.named.get(fragment ? `${address}#${fragment}` : address);
    return keysOf(fragment).reduce<unknown>(
      (part, key) => (Object.hasOwn(part ?? {}, key) ? (part as JsonSchema)[key] : undefined),
      this.named.get(address),
    );
  }

  /** Looks inside unknown keywords too, since definitions are kept in places such as `components`. */
  private index(schema: unknown, outer: string): void {
    if (Array.isArray(schema)) for (const item of schema) this.index(item, outer);
    if (!isObject(schema)) return;
    const id = schema.$id ?? schema.id;
    const [path, idAnchor] = split(typeof id === 'string' ? id : '');
    const address = absolute(path, outer);
    this.addresses.set(schema, address);
    const anchors = [idAnchor, schema.$anchor, schema.$dynamicAnchor].filter(Boolean);
    for (const name of [address, ...anchors.map((anchor) => `${address}#${anchor}`)]) {
      if (!this.named.has(name)) this.named.set(name, schema);
    }
    for (const [keyword, value] of Object.entries(schema)) {
      const holdsNamed = HOLDS_NAMED.has(keyword) || keyword === '$defs' || keyword === 'definitions';
      if (!HOLDS_DATA.has(keyword)) this.index(holdsNamed && isObject(value) ? Object.values(value) : value, address);
    }
  }
}

/** Not every generator escapes a `%`. */
export const keysOf = (pointer: string): string[] =>
  (attempt(() => decodeURIComponent(pointer)) ?? pointer)
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));

function split(ref: string): [path: string, fragment: string] {
  const [path = '', ...rest] = ref.split('#');
  const fragment = rest.join('#');
  return [path, fragment === '/' ? '' : fragment];
}

function absolute(path: string, base: string): string {
  if (!path) return base;
  return URL.canParse(path, base) ? new URL(path, base).href : path;
}
