import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { fillCheck } from '../../../src/workspace/checks/fill.js';

const printed = (command, input) => {
  const { script, env } = fillCheck(command, input);
  return execFileSync('bash', ['--norc', '-c', script], { env: { ...env, PATH: process.env.PATH }, encoding: 'utf8' });
};

it('gives the shell each value as one word, whichever quotes it stands in', () => {
  const pieces = fc.constantFrom(...'\'"`$()\\ ;&|*?{}~#!\né'.split(''), '$(echo x)', '{}', '{{v}}', 'a');
  const places = ['{{v}}', '"{{v}}"', "'{{v}}'", '"$(printf %s {{v}})"', `"$(printf %s '{{v}}')"`];
  fc.assert(
    fc.property(fc.string({ unit: pieces }), (text) => {
      const v = `${text}.`;
      expect(printed(`printf '<%s>' ${places.join(' ')}`, { v })).toBe(`<${v}>`.repeat(places.length));
    }),
    { seed: 1, numRuns: 40 },
  );
});

it('leaves braces alone where they are escaped, or the task has no input', () => {
  expect(printed('echo \\{} {}', 'a b')).toBe('{} a b\n');
  expect(printed('echo {} {{name}}', undefined)).toBe('{} {{name}}\n');
  expect(() => fillCheck('echo {{nam}}', { name: 'x' })).toThrow('name');
  expect(() => fillCheck('echo {}', 'a\0b')).toThrow('NUL');
});

it.each(['[[ 1 -eq {} ]] && echo 1', 'echo $(( {} ))', 'let n={}; echo $n', 'declare -i n={}; echo $n'])(
  'refuses a value that %s would run',
  (command) => {
    expect(printed(command, '1')).toBe('1\n');
    expect(() => fillCheck(command, 'a[$(echo 0)]')).toThrow('as code');
    expect(printed('echo {}', 'a[$(echo 0)]')).toBe('a[$(echo 0)]\n');
  },
);
