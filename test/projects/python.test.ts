import { expect, test } from 'vitest';
import { realProject, SUM, TIMEOUT } from './support.js';

const PACKAGES = ['python=3.12', 'pip', 'setuptools', 'pytest'];
const INSTALL = 'pip install --quiet --no-index --no-build-isolation --editable .';
const PYPROJECT = `[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "calc"
version = "1.0"
scripts = { calc = "calc:main" }
`;
const calc = (folder: string) => ({
  '.gitignore': '.venv\n__pycache__\n*.egg-info\n',
  'pyproject.toml': PYPROJECT,
  [`${folder}/__init__.py`]: 'def add(a, b):\n    return a + b\n\ndef main():\n    print(add(1, 2))\n',
  'tests/test_calc.py': 'from calc import add\n\ndef test_add():\n    assert add(1, 2) == 3\n',
});
const edits = { ...SUM, file: 'src/calc/__init__.py' };

test('a venv in the project, with an editable install and a src layout', TIMEOUT, async () => {
  const { env, cwd, shell, expectOnlyRightEditLands } = await realProject(PACKAGES, calc('src/calc'));
  shell(`python -m venv --system-site-packages .venv && .venv/bin/${INSTALL}`);
  // Only the venv leads to its Python.
  Object.assign(env, { VIRTUAL_ENV: `${cwd}/.venv`, PATH: `${cwd}/.venv/bin:/usr/bin:/bin` });
  await expectOnlyRightEditLands({ ...edits, check: 'python -m pytest -q' });
  shell('git branch -D workspace-write full-access');
  await expectOnlyRightEditLands({ ...edits, check: 'test "$(calc)" = 3' });
});

test.for(['src/calc', 'calc'])('a conda environment with an editable install of %s', TIMEOUT, async (folder) => {
  const { shell, expectOnlyRightEditLands, run, flags, env, model } = await realProject(PACKAGES, calc(folder));
  shell(INSTALL);
  const words = ['run', '-p', 'true', '--isolation', 'worktree', '--sandbox', 'full-access', '--json', ...flags];
  const refused = await run([...words, '--check', 'PYTHONPATH=tests pytest'], { env });
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringMatching(/cannot run: .*PYTHONPATH/) });
  expect(model.requests).toEqual([]);
  await expectOnlyRightEditLands({ ...SUM, file: `${folder}/__init__.py`, check: 'pytest -q' });
});

test('Poetry, whose environment is found by the path of the project', TIMEOUT, async () => {
  const pyproject = '[project]\nname = "calc"\nversion = "1.0"\nrequires-python = ">=3.9"\n';
  const { shell, expectOnlyRightEditLands } = await realProject(['python=3.12', 'poetry'], {
    ...calc('src/calc'),
    'pyproject.toml': pyproject,
    '.gitignore': '__pycache__\npoetry.lock\n',
  });
  shell('poetry install');
  await expectOnlyRightEditLands({ ...edits, check: `poetry run python -c 'import calc; assert calc.add(1, 2) == 3'` });
});

test('uv, with a venv that is not active', TIMEOUT, async () => {
  const pyproject = PYPROJECT.replace('"setuptools"', '"uv_build"').replace('setuptools.build_meta', 'uv_build');
  const { shell, expectOnlyRightEditLands } = await realProject(['python=3.12', 'uv'], {
    ...calc('src/calc'),
    'pyproject.toml': pyproject,
  });
  shell('uv sync --offline && git add uv.lock && git -c user.name=t -c user.email=t@localhost commit -m Lock');
  await expectOnlyRightEditLands({ ...edits, check: 'test "$(uv run calc)" = 3' });
});
