/** What tells a checker or a test runner to look away. */
const SUPPRESSION = new RegExp(
  [
    /@ts-(ignore|expect-error|nocheck)|\b(eslint|oxlint|stylelint)-disable|\b(biome|deno-lint|prettier)-ignore/,
    /#\s*(noqa|nosec|(type|pyright|ty|mypy):\s*ignore|pylint:\s*disable|(ruff|flake8):\s*noqa)|pytest\.(mark\.)?(skip|xfail)|unittest\.skip/,
    /\/\/\s*(nolint|lint:ignore)|\bt\.Skip(f|Now)?\(|#!?\[(allow|expect|ignore)\b/,
    /@SuppressWarnings|@Suppress\(|rubocop:disable|shellcheck disable|#pragma warning disable|\b(it|test|describe)\.skip\b/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'i',
);

/** How many a patch adds. One that it only moves or rewrites within a file does not count. */
export function suppressionsIn(patch: string): number {
  return patch.split(/^diff --git /m).reduce((sum, file) => {
    const lines = file.split('\n').filter((line) => !/^(\+\+\+|---) /.test(line) && SUPPRESSION.test(line));
    const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
    return sum + Math.max(0, count('+') - count('-'));
  }, 0);
}

/** The files in which a rule can be turned off for a whole project. */
export const TOOL_SETTINGS = [
  ...['tsconfig*.json', 'eslint.config.*', '.eslintrc*', '.eslintignore', 'biome.json*', '.oxlintrc.json'],
  ...['pyproject.toml', 'setup.cfg', 'tox.ini', '*ruff.toml', '*mypy.ini', 'pytest.ini', 'pyrightconfig.json'],
  ...['.flake8', '*pylintrc', '.golangci.*', '*clippy.toml'],
];
