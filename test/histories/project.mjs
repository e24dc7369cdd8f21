// The user's repository, as seen from outside: by git, and by reading files.
import { execFile } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { read } from '../chaos/processes.mjs';

/** Two `clash` files pass alone, and together only with `glue`. */
export const CHECK = '[ ! -e broken ] && { set -- clash-*; [ $# -lt 2 ] || [ -e glue ]; }\n';

const lines = (word) => Array.from({ length: 12 }, (_, n) => `${word} line ${n}\n`).join('');

const FILES = {
  '.gitignore': 'local\n',
  '.gitattributes': 'deps.lock -merge\n',
  'check.sh': CHECK,
  'notes.txt': `top\n${lines('notes')}`,
  'doc.txt': lines('doc'),
  'deps.lock': 'first\n',
  'logo.bin': '\0logo\n',
  'data.txt': 'data\n',
  'tests/old.sh': 'true\n',
  'local/rule.sh': 'true\n',
  'local/note': 'note\n',
  ...Object.fromEntries([0, 1, 2].map((n) => [`own-${n}.txt`, 'top\n'])),
};

const ENV = {
  PATH: '/usr/bin:/bin',
  GIT_CONFIG_NOSYSTEM: '1',
  ...{ GIT_AUTHOR_NAME: 'User', GIT_AUTHOR_EMAIL: 'user@localhost' },
  ...{ GIT_COMMITTER_NAME: 'User', GIT_COMMITTER_EMAIL: 'user@localhost' },
};

/** Each file's text, or where it leads, by its path. */
function filesIn(folder, skips = () => false, prefix = '', files = {}) {
  for (const entry of readdirSync(join(folder, prefix), { withFileTypes: true })) {
    const path = join(prefix, entry.name);
    if (entry.name === '.git' || skips(entry.name)) continue;
    if (entry.isDirectory()) filesIn(folder, skips, path, files);
    else files[path] = entry.isFile() ? readFileSync(join(folder, path), 'latin1') : readlinkSync(join(folder, path));
  }
  return files;
}

export class Project {
  #clones = new Map();

  constructor(folder) {
    this.folder = folder;
    this.cwd = join(folder, 'project');
  }

  /** It keeps its path from one history to the next, since a runtime has one folder. */
  async reset() {
    const template = join(this.folder, 'template');
    if (!existsSync(template)) {
      for (const [path, text] of Object.entries(FILES)) {
        mkdirSync(dirname(join(template, path)), { recursive: true });
        writeFileSync(join(template, path), text);
      }
      symlinkSync('first', join(template, 'link'));
      const init = 'git init -qb main --template= && git remote add origin ../none && git config gc.auto 0';
      if (!(await this.sh(`${init} && git add -A && git commit -qm First`, template))) throw new Error('git failed.');
    }
    rmSync(this.cwd, { recursive: true, force: true });
    cpSync(template, this.cwd, { recursive: true, verbatimSymlinks: true });
    this.#clones.clear();
    await this.sh('git update-index -q --refresh');
  }

  /** Says whether it succeeded. */
  sh(script, cwd = this.cwd) {
    return new Promise((resolve) => execFile('bash', ['-c', script], { cwd, env: ENV }, (error) => resolve(!error)));
  }

  read(path) {
    return read(join(this.cwd, path));
  }

  /** Of the branch, or else of its copy on the remote. */
  tip(branch) {
    return (this.read(`.git/refs/heads/${branch}`) || this.read(`.git/refs/remotes/origin/${branch}`)).trim();
  }

  /** The files of a branch in a fresh clone, and whether they pass the check as the user wrote it. */
  async clone(branch) {
    const tip = this.tip(branch);
    if (!tip) return { files: {}, passes: true };
    if (!this.#clones.has(tip)) {
      const folder = join(this.folder, 'clone');
      rmSync(folder, { recursive: true, force: true });
      const checkOut = `git clone -qsn --template= . ../clone && cd ../clone && git checkout -q ${tip}`;
      const passes = await this.sh(`${checkOut} && ${CHECK}`);
      this.#clones.set(tip, { files: filesIn(folder), passes });
    }
    return this.#clones.get(tip);
  }

  /** All that is the user's own. While a command is at work, a file tool's draft may come and go. */
  snapshot({ isAtWork = false } = {}) {
    const ofGit = ['HEAD', 'index', 'refs/heads/main', 'refs/heads/other'].map((name) => `.git/${name}`);
    const bytesOf = (path) => (existsSync(join(this.cwd, path)) ? readFileSync(join(this.cwd, path), 'latin1') : '');
    return {
      ...filesIn(this.cwd, (name) => isAtWork && name.endsWith('.offshoot-draft')),
      ...Object.fromEntries(ofGit.map((path) => [path, bytesOf(path)])),
    };
  }

  worktrees() {
    const folder = join(this.cwd, '.git', 'worktrees');
    return existsSync(folder) ? readdirSync(folder) : [];
  }
}
