import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';

function read(pid: number, file: string) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

/** A zombie counts as gone: in a container, nobody may ever collect it. */
export const isAlive = (pid: number) => /\) [^ZX] /.test(read(pid, 'stat'));

/** The live processes whose command line holds `text`, which should be unique to the test. */
export const processesWith = (text: string) =>
  readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid > 0 && read(pid, 'cmdline').includes(text) && isAlive(pid));

export const childrenOf = (parent: number) =>
  readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid > 0 && new RegExp(`\\) [^ZX] ${parent} `).test(read(pid, 'stat')));

export const commandOf = (pid: number) => read(pid, 'cmdline').replaceAll('\0', ' ');

export async function firstLine(stream: Readable): Promise<string> {
  const [line] = await once(createInterface(stream), 'line');
  return line;
}
