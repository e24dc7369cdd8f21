import { closeSync, openSync } from 'node:fs';
import { devNull } from 'node:os';
import { lacksDescriptors } from '../errors.js';

/** Starting a process or a thread takes several at once. */
const NEEDED_AT_ONCE = 12;

/** Tries for itself, since SQLite and Node's threads hide this cause behind errors of their own. */
export function isOutOfDescriptors(needed = NEEDED_AT_ONCE): boolean {
  const opened: number[] = [];
  try {
    while (opened.length < needed) opened.push(openSync(devNull, 'r'));
    return false;
  } catch (error) {
    return lacksDescriptors(error);
  } finally {
    for (const descriptor of opened) closeSync(descriptor);
  }
}
