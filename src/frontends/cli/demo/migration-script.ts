import type { Move, Situation } from './move.js';

export const REPOSITORY: Record<string, string> = {
  'CHANGES.md': '# Changes\n',
  'refund.cjs': 'var FEE = 1;\nmodule.exports = (paid) => paid - FEE;\n',
  'tax.cjs': 'var RATE = 0.2;\nmodule.exports = (net) => net * RATE;\n',
  'total.cjs':
    'module.exports = (prices) => {\n  var sum = 0;\n  for (const price of prices) sum += price;\n  return sum;\n};\n',
  'test.cjs': [
    "const { equal } = require('node:assert');",
    "equal(require('./refund.cjs')(5), 4);",
    "equal(require('./tax.cjs')(10), 2);",
    "equal(require('./total.cjs')([1, 2]), 3);\n",
  ].join('\n'),
};

export const MIGRATED = ['refund.cjs', 'tax.cjs', 'total.cjs'];

const edit = (path: string, old_string: string, new_string: string): Move => ({
  text: '',
  call: ['edit_file', { path, old_string, new_string }],
});

/** It makes every `var` a `const`, which is wrong for `total.cjs`. The other two add the same line of `CHANGES.md`. */
export function migrationMove({ prompt, results }: Situation): Move | undefined {
  const done = { text: 'Done.' };
  const [read] = results;
  if (prompt.includes('Assignment to constant')) return read ? done : edit('total.cjs', 'const sum', 'let sum');
  if (prompt.includes('These files conflict')) {
    const kept = [...(read ?? '').matchAll(/^\d+\t(?![<=>]{7})(.*)$/gm)].map(([, line]) => `${line}\n`);
    const reading: Move = { text: '', call: ['read_file', { path: 'CHANGES.md' }] };
    const writing: Move = { text: '', call: ['write_file', { path: 'CHANGES.md', content: kept.join('') }] };
    return [reading, writing][results.length] ?? done;
  }
  const file = /^Modernise (\S+)/.exec(prompt)?.[1];
  if (!file) return undefined;
  const announcing =
    file === 'total.cjs' ? [] : [edit('CHANGES.md', '# Changes\n', `# Changes\n- ${file} uses const.\n`)];
  return [edit(file, 'var ', 'const '), ...announcing][results.length] ?? done;
}
