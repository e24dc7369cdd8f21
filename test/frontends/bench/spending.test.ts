import { expect, it } from 'vitest';
import { resolveConfig } from '../../../src/config/resolve.js';
import { ceilingOf } from '../../../src/frontends/bench/spending.js';

const local = { model: 'm', baseUrl: 'http://127.0.0.1:1/v1' };
const config = resolveConfig({
  models: {
    default: local,
    keyed: { ...local, apiKeyEnv: 'KEY' },
    priced: { ...local, price: { input: 1, output: 2 } },
  },
});

it.each([
  ['a local model is free', {}, {}, { isFree: true }],
  ['a key may mean a proxy to a paid one', { model: 'keyed' }, {}, { isFree: false, cost: Infinity }],
  [
    'an external agent is paid, at an unknown price',
    { provider: 'codex' },
    {},
    { isFree: false, tokens: 1e7, cost: Infinity },
  ],
  ['every token counts at the dearer rate', { model: 'priced' }, {}, { cost: 20 }],
  ["the tasks' own caps add up", { model: 'priced', budget: { cost: 3 } }, {}, { cost: 6 }],
  ["the run's token cap bounds the cost", { model: 'priced' }, { tokens: 1e6 }, { cost: 2 }],
  ['children that delegate have no bound', { policy: { delegate: true } }, {}, { isFree: false, tokens: Infinity }],
  ["but for the run's", { policy: { delegate: true } }, { cost: 5 }, { cost: 5 }],
])('%s', (_name, task, runBudget, expected) => {
  const plan = { provider: 'spawn', model: null, policy: {}, budget: {}, ...task };
  expect(ceilingOf([plan, plan], config, runBudget)).toMatchObject(expected);
});
