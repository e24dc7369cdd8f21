// These are pure functions. Nothing here makes a connection.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  allows,
  allowsAddress,
  commonHosts,
  hostsBeyond,
  isPublic,
  readHosts,
  spelled,
} from '../../src/contract/hosts.js';

test.each([
  ['Example.COM', ['example.com']],
  [' b.test ,a.test;\n a.test. ', ['a.test', 'b.test']],
  ['a.test\u00a0b.test', ['a.test', 'b.test']],
  ['https://Docs.example.com/', ['docs.example.com']],
  ['postgres://localhost:5432', ['localhost:5432']],
  ['*, *:443 *.Example.com:8080', ['*', '*.example.com:8080', '*:443']],
  ['bücher.test', ['xn--bcher-kva.test']],
  ['::1 [0:0::1]:80 10.0.0.1:05432', ['10.0.0.1:5432', '[::1]', '[::1]:80']],
  ['', []],
])('%j is read as %j, and again as the same', (typed, hosts) => {
  expect(readHosts([typed])).toEqual(hosts);
  expect(readHosts(hosts)).toEqual(hosts);
});

test.each([
  ['https://github.com/me/repo', 'allowed whole'],
  ['10.0.0.0/8', 'Name each address'],
  ['5432', 'is not a host'],
  [':5432', 'is not a host'],
  ['127.1', 'is not a host'],
  ['.example.com', 'is not a host'],
  ['*example.com', 'is not a host'],
  ['a.*.com', 'is not a host'],
  ['*.10.0.0.1', 'is not a host'],
  ['a.test:http', 'is not a host'],
  ['a.test:', 'is not a host'],
  ['a.test:80:90', 'is not a host'],
  ['a.test:70000', 'from 1 to 65535'],
  ['0.0.0.0:3000', 'Write localhost'],
  ['None', '[] for none'],
  ['true', 'every public address'],
  ['postgres://me:swordfish@localhost/db', /^A host has no user or password[^@]*$/],
])('%j is refused', (typed, cause) => expect(() => readHosts([typed])).toThrow(cause));

test.each([
  ['a.test', 'a.test', 22, true],
  ['a.test', 'www.a.test', 443, false],
  ['a.test:443', 'a.test', 80, false],
  ['*.a.test', 'x.y.a.test', 443, true],
  ['*.a.test', 'a.test', 443, false],
  ['*.a.test', 'nota.test', 443, false],
  ['*', 'a.test', 443, true],
  ['*', '93.184.215.14', 443, true],
  ['*', 'localhost', 80, false],
  ['*', '10.0.0.1', 80, false],
  ['10.0.0.1:80', '10.0.0.1', 80, true],
  ['localhost:5432', '::1', 5432, true],
  ['127.0.0.1:5432', 'localhost', 5432, true],
  ['localhost', '127.0.0.2', 80, false],
])('%s allows %s on %i: %s', (host, name, port, isAllowed) => expect(allows([host], { name, port })).toBe(isAllowed));

test.each([
  ...['0.0.0.0', '127.9.9.9', '10.1.1.1', '172.31.0.1', '192.168.1.1', '169.254.1.1', '100.64.0.1', '255.255.255.255'],
  ...[
    '::',
    '::1',
    'fe80::1',
    'fd00::1',
    'ff02::1',
    '::ffff:10.0.0.1',
    '64:ff9b::10.0.0.1',
    '2002:a00:1::',
    '::10.0.0.1',
  ],
])('no name leads to %s unless that address is named', (address) => {
  expect(allowsAddress(['*', 'a.test'], address, 443)).toBe(false);
});

test('a public address is public in each of its forms, and a named one is allowed on its port', () => {
  expect(['93.184.215.14', '172.32.0.1', '2606:2800::1', '64:ff9b::93.184.215.14'].map(isPublic)).not.toContain(false);
  expect([443, 80].map((port) => allowsAddress(['a.test', '10.0.0.1:443'], '10.0.0.1', port))).toEqual([true, false]);
});

test('an address is known however it is spelt', () => {
  expect(['0x7f.1', '2130706433', '127.0.0.1.', '0177.0.0.1'].map(spelled)).toEqual(Array(4).fill('127.0.0.1'));
  expect(['a.test/x', 'a.test:80', 'x@a.test', 'a.test\0', 'fe80::1%a.test', ''].map(spelled)).toEqual(
    Array(6).fill(undefined),
  );
});

const NAMES = ['a.test', 'x.a.test', 'y.x.a.test', 'b.test', 'localhost', '127.0.0.1', '10.0.0.1', '93.184.215.14'];
const entry = fc
  .tuple(
    fc.constantFrom('*', '*.a.test', '*.x.a.test', '*.test', '[::1]', ...NAMES),
    fc.constantFrom('', ':80', ':443'),
  )
  .map((parts) => parts.join(''));
const list = fc.array(entry, { maxLength: 4 });
const destinations = [...NAMES, 'z.a.test', 'z.x.a.test', 'c.test', 'other'].flatMap((name) =>
  [80, 443, 22].map((port) => ({ name, port })),
);
const reached = (hosts: string[]) => destinations.filter((each) => allows(hosts, each));
const SEEDED = { seed: 29, numRuns: 300 };

test('what two lists have in common is exactly what both allow', () => {
  fc.assert(
    fc.property(list, list, (a, b) => {
      expect(reached(commonHosts(a, b))).toEqual(reached(a).filter((each) => allows(b, each)));
    }),
    SEEDED,
  );
});

test('a list is beyond another exactly if it reaches something more', () => {
  fc.assert(
    fc.property(list, list, (parent, child) => {
      expect(hostsBeyond(parent, child).length > 0).toBe(reached(child).some((each) => !allows(parent, each)));
    }),
    SEEDED,
  );
});
