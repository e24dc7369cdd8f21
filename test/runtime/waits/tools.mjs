import { appendFileSync } from 'node:fs';
import { join } from 'node:path';

const effect = (name, needsApproval) => ({
  name,
  description: 'Adds a line to effects.log.',
  parameters: { type: 'object', properties: { amount: { type: 'number' } }, required: ['amount'] },
  needsApproval,
  execute({ amount }, { cwd }) {
    appendFileSync(join(cwd, 'effects.log'), `${name} ${amount}\n`);
    return `${name} of ${amount} done`;
  },
});

export default [
  effect('refund', ({ amount }) => {
    if (amount < 0) throw new Error('No rule for that.');
    return amount > 100;
  }),
  effect('erase', true),
  effect('note', false),
];
