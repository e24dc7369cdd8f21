import { expect, test } from 'vitest';
import { modelFailure } from '../../../providers/external/failures.js';

test.each([
  ["You've hit your limit. Use an API key to go on.", 429, 'limited'],
  ['You exceeded your current quota. Please retry in 20s.', 429, 'limited'],
  ['You exceeded your current quota.', 429, 'refusing'],
  ['Credit balance is too low', 400, 'refusing'],
  ['Not logged in', undefined, 'refusing'],
  ['Overloaded', 529, 'limited'],
  ['Unable to connect to API (ECONNREFUSED)', undefined, 'down'],
  ['Oops', 500, 'failing'],
  ['Unknown field', 400, undefined],
])('an agent that says %j with status %s has a backend that is %s', (message, status, kind) => {
  expect(modelFailure({ title: 'Agent', login: 'log in' }, message, status).trouble?.kind).toBe(kind);
});
