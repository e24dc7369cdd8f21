import type { Groundwork } from '../early-services.js';

let early: Groundwork | undefined;

/** A host takes about as long to start as a command takes to load, so one that runs children starts its host first. */
export async function startEarly(): Promise<void> {
  early = new (await import('../early-services.js')).Groundwork();
  early.pool.warmUp();
}

/** What was started early, if anything. Whoever takes it closes it. */
export function takeHeadStart(): Groundwork | undefined {
  const taken = early;
  early = undefined;
  return taken;
}
