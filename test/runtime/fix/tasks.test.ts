import { expect, it } from 'vitest';
import { passOf } from '../../../src/runtime/fix/tasks.js';
import { ProtectedPaths, protectedGlobs } from '../../../src/workspace/checks/patterns.js';
import { settingsOfRunnersIn } from '../../../src/workspace/checks/runner-settings.js';

it("frees a test runner's settings only for the task whose problem is in them", () => {
  const problems = ['tests/conftest.py', 'app.py'].map((file) => ({ file, lines: [`${file}:1: wrong`] }));
  const { tasks } = passOf({ command: 'pytest', task: {} }, { findings: { commit: 'c' }, problems }, undefined);
  const defining = { files: [], packages: [], settings: settingsOfRunnersIn('pytest') };
  const partFor = ({ protect }) =>
    new ProtectedPaths(protectedGlobs(protect, '/'), defining).partOf('tests/conftest.py');
  expect(Object.fromEntries(tasks.map((task) => [task.label, partFor(task)]))).toEqual({
    'tests/conftest.py': undefined,
    'app.py': ['settings'],
  });
});
