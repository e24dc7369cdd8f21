import { expect, it } from 'vitest';
import { parseScript } from '../../../../src/runtime/workflow/script/parse.js';
import { scriptOf } from '../../../support/workflow.js';

it.each([
  '// Why\n/* and how */ export const meta = { name: `a`, "description": "b", phases: ["x", { title: "y" }], n: -1 };',
  '#!/usr/bin/env node\nexport const meta = { name: "a", description: "b" }\nfunction f() {}\nfunction f() {}',
  '\ufeffexport const meta = {\r\n name: "a", description: "b" }\r\nlog("import x from y; export default") // end',
])('takes %j', (text) => {
  expect(parseScript(text).name).toBe('a');
});

it.each(
  [
    ['', 'must begin with'],
    ['log(1)\nexport const meta = { name: "a", description: "b" }', 'must begin with'],
    ['export const meta = { name: "a" }', 'meta.description'],
    ['export const meta = { name: " ", description: "b" }', 'meta.name'],
    ['export const meta = { name: "a" + "b", description: "b" }', 'Line 1: meta may hold only plain values'],
    ['export const meta = { ...other }', 'only plain values'],
    [scriptOf('import fs from "node:fs"'), 'Line 2: A script cannot import'],
    [scriptOf('\nif (false) await import("node:fs")'), 'Line 3: A script cannot import'],
    [scriptOf('export default 1'), 'cannot export'],
    [scriptOf('const n: number = 1'), 'A script is plain JavaScript'],
    [scriptOf('}; (() => {'), 'Line 2'],
    [scriptOf('('.repeat(50_000)), 'Line'],
    [scriptOf(' '.repeat(2 ** 20)), 'characters at most'],
  ].map(([text, message]) => ({ text, message })),
)('refuses a script with: $message', ({ text, message }) => {
  expect(() => parseScript(text)).toThrow(message);
});
