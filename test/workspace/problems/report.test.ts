import fc from 'fast-check';
import { expect, it } from 'vitest';
import { projectFiles } from '../../../src/workspace/problems/files.js';
import { readReport } from '../../../src/workspace/problems/report.js';

const FILES = [
  ...['src/a.ts', 'src/b.ts', 'src/a.test.js', 'app/(shop)/[id]/my page.tsx', 'packages/ui/lib/c.ts'],
  ...['one/twin.c', 'two/twin.c', 'm.py', 'tests/test_m.py', 'src/lib.rs', 'src/m.rs'],
  ...['u_test.go', 'a/u_test.go', 'b/u_test.go', 'b/u.go', 'c/c.go'],
];
const read = (output, prefix = '') => readReport(output, projectFiles(FILES, prefix, '/work'));
const filesOf = (output, prefix) =>
  read(output, prefix).problems.map(({ file, isWarning }) => (isWarning ? `(${file})` : file));

it.each([
  ['path:line', 'src/a.ts:3: bad\n./src/b.ts:4:5: bad\n/work/m.py:1 bad', ['src/a.ts', 'src/b.ts', 'm.py']],
  [
    'path(line,col), with CRLF',
    'src/a.ts(1,2): error TS2322: x\r\n  more\r\nsrc/b.ts(3): y\r\n',
    ['src/a.ts', 'src/b.ts'],
  ],
  ['brackets and spaces', 'app/(shop)/[id]/my page.tsx(1,2): error', ['app/(shop)/[id]/my page.tsx']],
  ['words before the path', 'ui:lint: lib/c.ts:1:2 x\n[ERROR] /work/m.py:[3,5] y', ['packages/ui/lib/c.ts', 'm.py']],
  ['what is no file of the project', 'gone.ts:1: x\n/usr/m.py:2: y\nhttp://host:80\nat 12:30\ntwin.c:1: z', []],
  ['notes and warnings', 'm.py:1: error: x\nsrc/a.ts:2: note: y\nsrc/b.ts:3:1: warning: z', ['m.py', '(src/b.ts)']],
  [
    'tsc --pretty',
    'src/a.ts:1:3 - error TS2322: x\n\n1 let a\n  ~\n\nFound 2 errors in 2 files.\n\nErrors  Files\n     1  src/a.ts:1\n     1  src/b.ts:1',
    ['src/a.ts'],
  ],
  [
    'eslint',
    '\n/work/src/a.ts\n  1:5   error    x  rule\n  1:10  warning  y  rule\n\n/else/b.ts\n  1:1  error  z\n\n/work/src/b.ts\n  2:1  error  two\nlines\n  3:1  error  z\n\n✖ 4 problems',
    ['src/a.ts', '(src/a.ts)', 'src/b.ts', 'src/b.ts'],
  ],
  [
    'rustc',
    'warning: unused\n --> src/m.rs:1:5\n  |\n\nerror[E0308]: mismatched\n --> src/lib.rs:2:32\n  |\nnote: defined here\n --> src/m.rs:2:8\n\nerror: could not compile',
    ['(src/m.rs)', 'src/lib.rs'],
  ],
  [
    'cargo test',
    "thread 't' panicked at src/lib.rs:2:8:\nassertion failed\nstack backtrace:\n   0: x::t\n             at ./src/m.rs:2:8\n   1: x\n             at ./src/lib.rs:2:7\nnote: Some",
    ['src/lib.rs'],
  ],
  [
    'pytest, and a tool after it',
    'FF\n=== FAILURES ===\n___ test_a ___\ntests/test_m.py:4: \n_ _ _ _ \nm.py:2: ZeroDivisionError\n=== short test summary info ===\nFAILED tests/test_m.py::test_a[a - b] - Zero\nERROR tests/test_m.py - x\n1 failed, 1 error in 0.05s\nm.py:1: error: x',
    ['tests/test_m.py', 'tests/test_m.py', 'm.py'],
  ],
  [
    'go test',
    '# x/m/c\nc/c.go:2:23: undefined: y\n--- FAIL: TestOne (0.00s)\n    u_test.go:3: hi\n    --- FAIL: TestOne/sub (0.00s)\n        u_test.go:3: no\n--- FAIL: TestSilent (0.00s)\nFAIL\nFAIL\tx/m/a\t0.01s\n' +
      '--- FAIL: TestP (0.00s)\npanic: index\n\t/work/b/u.go:2\n\t/work/b/u_test.go:3 +0xa\nFAIL\tx/m/b\t0.01s\n' +
      '=== RUN   TestOk\n    u_test.go:4: fine\n--- PASS: TestOk (0.00s)\n=== RUN   TestRoot\n    u_test.go:5: no\n--- FAIL: TestRoot (0.00s)\nFAIL\tx/m\t0.01s',
    ['c/c.go', 'a/u_test.go', 'a/u_test.go', 'b/u_test.go', 'u_test.go'],
  ],
  [
    "Node's stack",
    '/work/src/b.ts:1\nthrow x\n^\n\nError: x\n    at f (/work/src/b.ts:1:7)\n    at file:///work/src/a.test.js:2:1\n    at node:internal/x:1:1',
    ['src/a.test.js'],
  ],
  [
    "Python's traceback",
    'Traceback (most recent call last):\n  File "/work/tests/test_m.py", line 4, in t\n    f(0)\n  File "/work/m.py", line 2, in f\n    1/x\nZeroDivisionError: x',
    ['tests/test_m.py'],
  ],
])('reads %s', (_, output, files) => {
  expect(filesOf(output)).toEqual(files);
});

it("names files from the command's folder", () => {
  expect(filesOf('lib/c.ts:1: x\n../../m.py:1: y\nsrc/a.ts:1: z', 'packages/ui')).toEqual([
    'lib/c.ts',
    '../../m.py',
    '../../src/a.ts',
  ]);
});

it('keeps what explains a problem with it', () => {
  const output = '=== FAILURES ===\n___ t ___\nE  boom\n=== short test summary info ===\nFAILED m.py::t\n';
  expect(read(output).problems[0].lines).toEqual(['FAILED m.py::t', 'E  boom']);
  expect(read('m.py:1: x\n  because\nOther').problems[0].lines).toEqual(['m.py:1: x', '  because']);
});

it('finds each located line once, whatever lies between them', () => {
  const located = fc.tuple(fc.constantFrom(...FILES), fc.constantFrom(':N: bad', ':N:2: bad', '(N,2): error'));
  const noise = fc.stringMatching(/^[\w .,:()[\]=>-]{0,30}$/).filter((line) => !/^\s*-->|^=|^\s*at /.test(line));
  fc.assert(
    fc.property(fc.array(fc.tuple(noise, located)), (parts) => {
      const output = parts.map(([other, [file, place]], n) => `${other}\n${file}${place.replace('N', String(n))}`);
      expect(filesOf(output.join('\n'))).toEqual(parts.map(([, [file]]) => file));
    }),
    { seed: 1, numRuns: 200 },
  );
});
