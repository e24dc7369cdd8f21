import { isIP } from 'node:net';

/** For `vi.mock('node:dns/promises')`, so that no test asks a real resolver. Only inside.test is known, and it is loopback. */
export async function lookup(name: string) {
  if (isIP(name)) return [{ address: name, family: isIP(name) }];
  if (name === 'inside.test') return [{ address: '127.0.0.1', family: 4 }];
  throw new Error(`getaddrinfo ENOTFOUND ${name}`);
}
