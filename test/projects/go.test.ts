import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { realProject, SUM, TIMEOUT } from './support.js';

test('Go, whose cache lasts from task to task and is not the user’s', TIMEOUT, async () => {
  const { expectOnlyRightEditLands, run, flags, env, home } = await realProject(['go-nocgo'], {
    'go.mod': 'module example.test/calc\n\ngo 1.21\n',
    'calc.go': 'package calc\n\nfunc Add(a, b int) int { return a + b }\n',
    'calc_test.go':
      'package calc\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n',
  });
  await expectOnlyRightEditLands({ ...SUM, file: 'calc.go', check: 'go test -vet=off ./...' });

  const usersCache = () => readdirSync(`${home}/.cache/go-build`, { recursive: true }).sort();
  const before = usersCache();
  for (const sandbox of ['workspace-write', 'full-access']) {
    const words = ['run', '-p', 'echo >> calc.go', '--isolation', 'worktree', '--sandbox', sandbox, '--json', ...flags];
    const { json } = await run([...words, '--check', 'go build -v testing .'], { env });
    // It names the packages that it had to compile.
    expect(json[0].check.output).toBe('example.test/calc');
  }
  expect(usersCache()).toEqual(before);
});
