import { expect, it } from 'vitest';
import { suppressionsIn } from '../../../src/workspace/problems/suppressions.js';

const patch = (...files: string[]) => files.map((lines) => `diff --git a/f b/f\n--- a/f\n+++ b/f\n${lines}\n`).join('');

it('counts those that are added, and not those that are moved', () => {
  const added = '+// @ts-ignore\n+x = 1  # noqa: F401\n+#[allow(dead_code)]\n+y()  # type: ignore\n+const ignored = 1';
  expect(suppressionsIn(patch(added, '-a // eslint-disable-line\n+b // eslint-disable-line', '-//nolint'))).toBe(4);
});
