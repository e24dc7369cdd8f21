import type { ToBorrower, ToLender } from '../../src/contract/remote.js';

/** A BullMQ job is only a claim to a turn. The worker that gets it asks the submitter for the turn as it now stands. */
export interface Ticket {
  /** The submitter's mailbox. */
  home: string;
  /** The provider that the turn is to run on there, if not the worker's default. */
  provider: string | undefined;
  /** How many workers in a row were lost under the turn before this job was added. */
  losses: number;
}

/** `loan` is made by the worker, anew each time that it takes a job, so a worker that lost one can change nothing. */
export type ToSubmitter = { loan: string } & (
  | { type: 'hello'; job: string; where: string }
  | { type: 'bye'; job: string }
  | ToLender
);
export type ToWorker = { loan: string } & ({ type: 'gone' } | ToBorrower);

/** Raised with any change to these messages or to the events in them. Only equal versions find each other. */
export const VERSION = 2;
