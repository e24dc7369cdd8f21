import { describe, expect, it } from 'vitest';
import { nextMove } from '../../bench/model/script.mjs';
import { answerOf, check, lookup, promptOf } from '../../bench/workload.mjs';

const after = (role, ...results) => ({
  messages: [{ role: 'user', content: promptOf(role, 7) }, ...results.map((content) => ({ role: 'tool', content }))],
});

describe("the benchmark's checks", () => {
  it("refuse a tool result that is not this call's", () => {
    expect(nextMove(after('child', lookup({ key: '7/0' })), {}).calls).toMatchObject([{ args: { key: '7/1' } }]);
    expect(() => nextMove(after('child', lookup({ key: '8/0' })), {})).toThrow('wrong tool result');
  });

  it("refuse a parent that lacks a child's answer", () => {
    expect(nextMove(after('parent', answerOf('7.0'), answerOf('7.1')), { widths: [2] }).calls).toEqual([]);
    expect(() => nextMove(after('parent', answerOf('7.0')), { widths: [2] })).toThrow('lacks the answer of 7.1');
  });

  it("refuse another child's answer, and a cut one", () => {
    expect(() => check(1, answerOf(2))).toThrow('wrong answer');
    expect(() => check(1, answerOf(1).slice(0, -1))).toThrow('wrong answer');
  });
});
