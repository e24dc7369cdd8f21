import { describe } from 'vitest';
import type { Subject } from '../support/subjects.js';
import { budgets } from './budgets.js';
import { capabilities } from './capabilities.js';
import { continuing } from './continuing.js';
import { delegating } from './delegating.js';
import { documents } from './documents.js';
import { effort } from './effort.js';
import { failures } from './failures.js';
import { instructions } from './instructions.js';
import { network } from './network.js';
import { person } from './person.js';
import { policy } from './policy.js';
import { turns } from './turns.js';

/** What every provider must do. */
export function conforms(subject: Subject) {
  // A cluster's children delegate on their worker, with its providers, which the cluster's own tests cover.
  const here = subject.deploy ? [] : [delegating];
  for (const part of [
    turns,
    budgets,
    failures,
    continuing,
    capabilities,
    documents,
    effort,
    instructions,
    policy,
    network,
    person,
    ...here,
  ]) {
    describe(`${subject.name}: ${part.name}`, () => part(subject));
  }
}
