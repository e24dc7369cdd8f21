import type { ToSubmitter, ToWorker } from '../../src/contract/remote.js';

/** A BullMQ job only says that a turn is waiting. The worker that gets it asks the submitter for the turn itself. */
export interface JobData {
  submitter: string;
  /** The provider that the turn is to run on there, if not the worker's default. */
  provider: string | undefined;
  /** How many workers in a row were lost under the turn before this job was added. */
  losses: number;
}

/**
 * An `assignment` is one turn, given to one worker. A worker makes a new id each time that it takes a
 * job, so its messages about an assignment that was withdrawn can be ignored.
 */
export type WireToSubmitter = { assignment: string } & (
  | { type: 'hello'; job: string; where: string }
  | { type: 'bye'; job: string }
  | ToSubmitter
);
export type WireToWorker = { assignment: string } & ({ type: 'gone' } | ToWorker);

/** Raised with any change to these messages or to the events in them. Only equal versions find each other. */
export const VERSION = 3;
