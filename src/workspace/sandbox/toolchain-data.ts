// Where toolchains keep their downloads and settings, and the variables that say so.
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import { pickEnvironment } from '../../process/environment.js';
import { pathsIn, readIfThere } from '../../util/files/io.js';
import { isWithin, realOrSame, upFrom } from '../../util/files/paths.js';

/** Each names a folder with a `bin` in it. */
export const INSTALLATION_VARIABLES = [
  ...['VIRTUAL_ENV', 'CONDA_PREFIX', 'PYENV_ROOT', 'UV_PROJECT_ENVIRONMENT'],
  ...['GOROOT', 'JAVA_HOME', 'MAVEN_HOME', 'M2_HOME', 'GRADLE_HOME', 'CARGO_HOME', 'VOLTA_HOME'],
];

/** None holds a key. Those that may, such as `GOPROXY` and `MAVEN_OPTS`, are left to `toolEnv`. */
const VARIABLES = [
  ...INSTALLATION_VARIABLES,
  ...['PYENV_VERSION', 'PYTHONPATH', 'CONDA_(DEFAULT_ENV|EXE|SHLVL)', 'UV_PYTHON_INSTALL_DIR'],
  ...['POETRY_(HOME|CACHE_DIR|VIRTUALENVS_(PATH|IN_PROJECT))', '(ASDF|MISE)_DATA_DIR'],
  ...['GO(PATH|MODCACHE|FLAGS|TOOLCHAIN|WORK|EXPERIMENT|PRIVATE)', 'CGO_(ENABLED|C(PP|XX)?FLAGS|LDFLAGS)'],
  ...['RUSTUP_(HOME|TOOLCHAIN)', 'RUSTFLAGS', 'GRADLE_USER_HOME'],
  ...['COREPACK_HOME', 'PNPM_HOME', 'PLAYWRIGHT_BROWSERS_PATH'],
  ...['CC', 'CXX', '(C|CPP|CXX|LD)FLAGS', 'LD_LIBRARY_PATH', 'PKG_CONFIG_PATH'],
];

export const toolchainEnvironment = (): Record<string, string> => pickEnvironment(VARIABLES);

type Env = Record<string, string>;

export const homeIn = (env: Env, ...path: string[]): string => join(env.HOME ?? homedir(), ...path);

const usualFolder = (env: Env, variable: string, linux: string, macOS: string): string =>
  env[variable] ?? homeIn(env, process.platform === 'darwin' ? macOS : linux);

export const cacheHome = (env: Env): string => usualFolder(env, 'XDG_CACHE_HOME', '.cache', 'Library/Caches');
const configHome = (env: Env): string => usualFolder(env, 'XDG_CONFIG_HOME', '.config', 'Library/Application Support');
export const gradleHome = (env: Env): string => env.GRADLE_USER_HOME ?? homeIn(env, '.gradle');

const CREDENTIAL = /token|passw|passphrase|secret|credential|auth|api.?key|<httpHeaders|:\/\/[^\s/]+@/i;

const hasNoCredential = (file: string): boolean => !CREDENTIAL.test(readIfThere(realOrSame(file)));

export const cargoHome = (env: Env): string => env.CARGO_HOME ?? homeIn(env, '.cargo');
export const cargoSettings = (env: Env): string[] =>
  ['config.toml', 'config'].map((name) => join(cargoHome(env), name)).filter(hasNoCredential);

const goSettings = (env: Env): string => join(configHome(env), 'go/env');
export const goSetting = (env: Env, name: string): string | undefined =>
  env[name] ?? new RegExp(`^${name}=(.+)$`, 'm').exec(readIfThere(realOrSame(goSettings(env))))?.[1];
const goPaths = (env: Env): string[] => (goSetting(env, 'GOPATH') ?? homeIn(env, 'go')).split(delimiter);
export const goModules = (env: Env): string => goSetting(env, 'GOMODCACHE') ?? join(goPaths(env)[0] ?? '', 'pkg/mod');

/** Downloaded packages and programs, and the settings files that hold no credential. */
export function dataOfToolchains(env: Env): string[] {
  const home = (path: string): string => homeIn(env, path);
  const within = (folder: string, names: string[]): string[] => names.map((name) => join(folder, name));
  const data = env.XDG_DATA_HOME ?? home('.local/share');
  const folders = [
    ...[env.RUSTUP_HOME ?? home('.rustup'), ...within(cargoHome(env), ['registry', 'git/db', 'git/checkouts'])],
    ...goPaths(env).map((path) => join(path, 'pkg')),
    ...[goSetting(env, 'GOMODCACHE'), ...within(home('.m2'), ['repository', 'wrapper'])],
    ...within(gradleHome(env), ['caches/modules-2', 'wrapper/dists', 'jdks']),
    ...[env.UV_PYTHON_INSTALL_DIR, env.POETRY_HOME, home('.local/pipx'), home('.conda/envs')],
    ...within(data, ['pipx', 'uv/python', 'uv/tools', 'pypoetry/venv', 'mise/installs', 'pnpm/.tools']),
    ...[env.COREPACK_HOME ?? join(env.XDG_CACHE_HOME ?? home('.cache'), 'node/corepack'), home('.yarn/berry/cache')],
    env.PLAYWRIGHT_BROWSERS_PATH ?? join(cacheHome(env), 'ms-playwright'),
  ];
  const settings = [
    ...[goSettings(env), ...cargoSettings(env)],
    ...within(home('.m2'), ['settings.xml', 'toolchains.xml']),
    ...[home('.tool-versions'), ...within(configHome(env), ['mise/config.toml', 'pypoetry/config.toml'])],
  ].filter(hasNoCredential);
  return [...folders, ...settings].flatMap((path) => (path && isAbsolute(path) ? path : []));
}

/** Where a child's commands may find a project: its folder, those above that up to `top`, and those just below it. */
export const projectFolders = (root: string, top: string): string[] => [
  ...upFrom(root).filter((folder) => isWithin(top, folder)),
  ...pathsIn(root),
];
