// The rules of a `network` list. Its entries are kept as text, in the one spelling that `readHosts` gives them.
import { BlockList, isIP } from 'node:net';
import { attempt } from '../util/errors.js';

/** Where a connection goes. An IPv6 address has no brackets. */
export interface Destination {
  name: string;
  port: number;
}

/** `name` may also be `*` or `*.name`. With no port, it stands for every port. */
export interface HostRule {
  name: string;
  port?: number;
}

const NOT_PUBLIC_V4 = [
  ...['0.0.0.0/8', '10.0.0.0/8', '100.64.0.0/10', '127.0.0.0/8', '169.254.0.0/16', '172.16.0.0/12', '192.0.0.0/24'],
  ...['192.0.2.0/24', '192.168.0.0/16', '198.18.0.0/15', '198.51.100.0/24', '203.0.113.0/24', '224.0.0.0/3'],
  // Azure's host agent, the one metadata server that is in none of those.
  '168.63.129.16/32',
];
/** A network that has only IPv6 reaches each IPv4 address behind this prefix. */
const NAT64 = '64:ff9b::';
const behindNat64 = (range: string): string => NAT64 + range.replace(/\d+$/, (bits) => String(96 + Number(bits)));

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

function rangesOf(ranges: string[]): BlockList {
  const list = new BlockList();
  for (const [address = '', bits] of ranges.map((range) => range.split('/')))
    list.addSubnet(address, Number(bits), familyOf(address));
  return list;
}

const ROUTED = ['0.0.0.0/0', '2000::/3', `${NAT64}/96`];
const NOT_PUBLIC = [
  ...NOT_PUBLIC_V4,
  ...NOT_PUBLIC_V4.map(behindNat64),
  ...['2001::/23', '2001:db8::/32', '2002::/16', '3fff::/20'],
];
let ranges: { routed: BlockList; notPublic: BlockList } | undefined;

export function isPublic(address: string): boolean {
  ranges ??= { routed: rangesOf(ROUTED), notPublic: rangesOf(NOT_PUBLIC) };
  return ranges.routed.check(address, familyOf(address)) && !ranges.notPublic.check(address, familyOf(address));
}

/** Clients choose among these by themselves, so to name one is to name all. */
export const isLocalhost = (name: string): boolean => ['localhost', '127.0.0.1', '::1'].includes(name);

const unbracketed = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

/** As a URL spells a host, so that `0x7f.1` is seen to be `127.0.0.1`. Nothing if it is no name or address. */
export function spelled(host: string): string | undefined {
  if (/[\s\p{Cc}/\\?#@%]/u.test(host) || (host.includes(':') && isIP(unbracketed(host)) !== 6)) return undefined;
  const name = attempt(() => new URL(`http://${isIP(host) === 6 ? `[${host}]` : host}`).hostname) ?? '';
  const bare = unbracketed(name).replace(/\.$/, '');
  return isIP(bare) || /^(?=.{1,253}$)[\w-]+(\.[\w-]+)*$/.test(bare) ? bare : undefined;
}

export const formatHost = ({ name, port }: HostRule): string =>
  (isIP(name) === 6 ? `[${name}]` : name) + (port === undefined ? '' : `:${port}`);

export function ruleOf(host: string): HostRule {
  const [, name = host, port] = (isIP(host) ? null : /^\[?(.*?)\]?(?::(\d+))?$/.exec(host)) ?? [];
  return port === undefined ? { name } : { name, port: Number(port) };
}

/** Takes hosts as people type them, several to a text. Throws on one that might be taken for more or less than it says. */
export const readHosts = (texts: readonly string[]): string[] =>
  [...new Set(texts.flatMap((text) => text.split(/[\s,;]+/).filter(Boolean)).map(readHost))].sort();

function readHost(typed: string): string {
  // Not quoted, since it may hold a password.
  if (typed.includes('@')) throw new Error('A host has no user or password. Write only its name and port.');
  const [, host = '', path = ''] = /^(?:[a-z][\w+.-]*:\/\/)?([^/?#]*)(.*)$/i.exec(typed) ?? [];
  const refuse = (why: string): Error => new Error(`${JSON.stringify(host.slice(0, 80))} ${why}`);
  const { name, port } = ruleOf(host);
  if (isIP(name) && /^\/\d+$/.test(path)) throw refuse('has a range after it. Name each address.');
  if (path.length > 1) throw refuse('has a path after it, but a host is allowed whole. Leave the path out.');
  if (/^(all|any|yes|true|on|none|no|false|off)$/i.test(name))
    throw refuse("is not a host. Write '*' for every public address, or [] for none.");
  if (port !== undefined && (port < 1 || port > 65_535)) throw refuse('has a port that is not from 1 to 65535.');
  if (name === '*') return formatHost({ name, port });

  const star = name.startsWith('*.') ? '*.' : '';
  const bare = spelled(name.slice(star.length));
  // A URL would read a port that stands alone, such as 5432, as an address.
  if (!bare || (isIP(bare) && (star || !isIP(name))))
    throw refuse('is not a host. Write it as example.com, *.example.com, localhost:5432 or *.');
  if (['0.0.0.0', '::'].includes(bare)) throw refuse('is where a server listens. Write localhost.');
  return formatHost({ name: star + bare, port });
}

function coversName(wide: string, narrow: string): boolean {
  if (isLocalhost(narrow)) return isLocalhost(wide);
  if (wide === narrow) return true;
  if (isIP(narrow)) return wide === '*' && isPublic(narrow);
  return wide === '*' || (wide.startsWith('*.') && narrow.endsWith(wide.slice(1)));
}

/** Whether a list allows all that a rule or a destination stands for. */
export const allows = (hosts: readonly string[] = [], { name, port }: HostRule): boolean =>
  hosts.map(ruleOf).some((rule) => coversName(rule.name, name) && (rule.port === undefined || rule.port === port));

/** Whether an allowed name may lead to this address. Whoever runs a name's DNS can point it anywhere. */
export const allowsAddress = (hosts: readonly string[], address: string, port: number): boolean =>
  isPublic(address) || allows(hosts, { name: spelled(address) ?? '0.0.0.0', port });

/** The entries of `asked` that `hosts` does not allow. */
export const hostsBeyond = (hosts: readonly string[] | undefined, asked: readonly string[] = []): string[] =>
  asked.filter((host) => !allows(hosts, ruleOf(host)));

/** What both lists allow. */
export function commonHosts(a: readonly string[], b: readonly string[]): string[] {
  const rules = [...a, ...b].map(ruleOf);
  const ports = [...new Set(rules.map(({ port }) => port))];
  const isCommon = (rule: HostRule): boolean => allows(a, rule) && allows(b, rule);
  const common = rules.flatMap((rule) =>
    isCommon(rule) ? rule : ports.map((port) => ({ name: rule.name, port: rule.port ?? port })).filter(isCommon),
  );
  return [...new Set(common.map(formatHost))].sort();
}

/** Matches the hostname of a URL on this machine. */
export const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
