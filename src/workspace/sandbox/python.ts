// Python environments hold absolute paths, and an editable install holds the checkout's.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pathsIn } from '../../util/files/io.js';
import { cacheHome } from './toolchain-data.js';

export const isVenv = (folder: string): boolean => existsSync(join(folder, 'pyvenv.cfg'));

export const sitePackagesOf = (prefix: string): string[] =>
  pathsIn(join(prefix, 'lib'))
    .filter((path) => /^(python|pypy)/.test(basename(path)))
    .map((path) => join(path, 'site-packages'))
    .filter((path) => existsSync(path));

/** The files in `site-packages` with which installers point at a project's sources. */
export const isPointer = (name: string): boolean => /\.(pth|egg-link)$|editable.*\.py$/.test(name);

/** Poetry keeps a project's environments outside it, under a hash of its path. */
export function poetryEnvironments(project: string, env: Record<string, string>): string[] {
  const hash = createHash('sha256').update(project).digest('base64url').slice(0, 8);
  const cache = env.POETRY_CACHE_DIR ?? join(cacheHome(env), 'pypoetry');
  const all = pathsIn(env.POETRY_VIRTUALENVS_PATH ?? join(cache, 'virtualenvs'));
  return all.filter((path) => basename(path).includes(`-${hash}-py`));
}

/**
 * A `sitecustomize.py` that makes any Python import from the worktree what it would import from the checkout. It is for
 * environments outside the project, which a worktree has no copy of.
 */
export const importRedirect = (checkout: string, top: string): string => `import os, sys

CHECKOUT, WORKTREE, HERE = ${JSON.stringify(checkout)}, ${JSON.stringify(top)}, os.path.dirname(__file__)


def moved(path):
    real = os.path.realpath(path) + os.sep
    stays = [os.path.dirname(WORKTREE), os.path.realpath(sys.prefix), os.path.realpath(sys.base_prefix)]
    stays = [each for each in stays if not (CHECKOUT + os.sep).startswith(os.path.join(each, ""))] + [WORKTREE]
    if not real.startswith(CHECKOUT + os.sep) or "site-packages" in real:
        return path
    if any(real.startswith(each + os.sep) for each in stays):
        return path
    return WORKTREE + real[len(CHECKOUT) : -1]


def redirect(finder):
    find = finder.find_spec

    def find_spec(name, path=None, target=None):
        from importlib.util import spec_from_file_location

        spec = find(name, path, target)
        if spec is None or not spec.has_location or moved(spec.origin) == spec.origin:
            return spec
        return spec_from_file_location(name, moved(spec.origin)) if os.path.exists(moved(spec.origin)) else None

    finder.find_spec = find_spec


sys.path[:] = [moved(path) for path in sys.path if path != HERE]
for finder in sys.meta_path:
    if "editable" in getattr(finder, "__module__", ""):
        import importlib.util

        redirect(finder)

# The environment may have a sitecustomize of its own.
ours = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = ours
`;
