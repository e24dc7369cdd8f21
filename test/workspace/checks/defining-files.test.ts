import { expect, it } from 'vitest';
import { resolveConfig } from '../../../src/config/resolve.js';
import { definingFiles } from '../../../src/workspace/checks/defining-files.js';
import { allOf, fillCheck } from '../../../src/workspace/checks/fill.js';
import { Access } from '../../../src/workspace/sandbox/access.js';
import { fileRules } from '../../../src/workspace/sandbox/rules.js';
import { repository } from '../../support/workspace.js';

const FILES = {
  'package.json': JSON.stringify({
    scripts: { pretest: 'sh t.sh', test: 'npm run unit', unit: 'node t.js', e: 'npm run e' },
  }),
  'sub/package.json': '{}',
  'sub/t.sh': '',
  't.sh': '',
  'my t.sh': '',
  't.js': '',
  'app.js': '',
  Makefile: '',
  'dist/t.js': '',
  app: '\x7fELF\0',
  '.gitignore': 'dist',
};

function found(check) {
  const cwd = repository(FILES);
  const access = new Access({ cwd, sandbox: 'read-only', rules: fileRules(resolveConfig({ cwd })) });
  const { files, packages } = definingFiles(check, access);
  return [...files, ...packages.map((path) => `${path}#scripts`)].sort();
}

it.each([
  ['./t.sh', ['t.sh']],
  ['CI=1 timeout 30s bash -eo pipefail "my t.sh" app.js', ['my t.sh']],
  ['cd sub && sh t.sh 2>&1 | tail', ['sub/t.sh']],
  ["sh -c 'true; . ./t.sh'", ['t.sh']],
  ['sh < t.sh # ./sub/t.sh', ['t.sh']],
  ['node -r ./app.js t.js app.js', ['t.js']],
  ['node --test t.js app.js', ['app.js', 't.js']],
  ['node --check app.js && bash -n t.sh && grep x t.js', []],
  ['./missing.sh; ./app; /bin/sh -c true', []],
  ['node dist/t.js', ['dist/t.js']],
  ['tsc && node dist/t.js', []],
  ['make -j4 test', ['GNUmakefile', 'Makefile', 'makefile']],
  ['make -C sub -f t.sh', ['sub/t.sh']],
  ['npm test', ['.npmrc', 'package.json#scripts', 't.js', 't.sh']],
  ['yarn e', ['.npmrc', 'package.json#scripts']],
  ['npm --prefix sub test', ['sub/.npmrc', 'sub/package.json#scripts']],
  ['pnpm -r lint', ['.npmrc', 'package.json#scripts', 'sub/package.json#scripts']],
  ['npx eslint app.js', []],
])('finds what defines: %s', (command, files) => {
  expect(found(fillCheck(command, undefined))).toEqual(files);
});

it("fills in a row's values, in a mender's check too", () => {
  const check = fillCheck('sh {{folder}}/t.sh', { folder: 'sub' });
  expect(found(check)).toEqual(['sub/t.sh']);
  expect(found(allOf([{ check, answer: '' }]))).toEqual(['sub/t.sh']);
});
