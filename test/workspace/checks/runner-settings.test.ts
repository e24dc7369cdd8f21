import { expect, it } from 'vitest';
import { settingsIn, settingsMatcher, settingsOfRunnersIn } from '../../../src/workspace/checks/runner-settings.js';

const PYPROJECT = '[project]\ndependencies = []\n\n[tool.pytest.ini_options]\naddopts = [\n  "-q",\n]\n';
const CONFTEST = 'import pytest\n\ndef pytest_configure(\n    config,\n):\n    x = 1\n\n    y = 2\n';
const VITE = 'export default {\n  plugins: [],\n  test: { env: { a: 1 }, globals: true },\n  base: "/",\n};';

it.each([
  ['pyproject.toml', PYPROJECT, PYPROJECT.replace('[]', '["x"]'), false],
  ['pyproject.toml', PYPROJECT, `${PYPROJECT}\n# Lint\n[tool.ruff]\nfix = true\n`, false],
  ['pyproject.toml', PYPROJECT, PYPROJECT.replace('-q', '--co'), true],
  ['setup.cfg', '[metadata]\n', '[metadata]\n[tool:pytest]\ntestpaths = none\n', true],
  ['conftest.py', CONFTEST, `import os\n${CONFTEST}\n\n@pytest.fixture\ndef db():\n    return {}\n`, false],
  ['conftest.py', CONFTEST, CONFTEST.replace('y = 2', 'y = 3'), true],
  ['conftest.py', '', 'collect_ignore = ["test_a.py"]', true],
  ['conftest.py', '@fixture(autouse=True)\ndef a():\n    pass', '@fixture(autouse=True)\ndef a():\n    b()', true],
  ['vite.config.ts', VITE, VITE.replace('[]', '[react()]').replace('"/"', '"/a"'), false],
  ['vite.config.ts', VITE, VITE.replace('globals', 'passWithNoTests'), true],
  ['vite.config.ts', 'const test = {}; export default { test }', 'const test = { a }; export default { test }', true],
  ['package.json', '{"jest":{}}', '{"jest":{},"version":"2"}', false],
  ['package.json', '{}', '{"jest":{"testMatch":[]}}', true],
  ['jest.config.js', 'a', 'b', true],
])('in %s, %j to %j changes the settings: %s', (name, before, after, isChange) => {
  expect(settingsIn(name, before) !== settingsIn(name, after)).toBe(isChange);
});

it("finds the settings of the runner that is named, and not those of the project's packages", () => {
  const paths = [
    'pytest.ini',
    '.pytest.toml',
    'a/b/conftest.py',
    'vitest.config.ts',
    'vitest.config.ts.timestamp-1.mjs',
    'env/lib/site-packages/x/conftest.py',
  ];
  const of = (command) => paths.filter(settingsMatcher(settingsOfRunnersIn(command)));
  expect([of('python -m pytest -q'), of('npx vitest run'), of('tsc')]).toEqual([paths.slice(0, 3), [paths[3]], []]);
});
