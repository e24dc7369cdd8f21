import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { Denied } from '../../contract/errors.js';
import type { FileRules, Sandbox } from '../../contract/policy.js';
import {
  atAnyDepth,
  globMatcher,
  inside,
  isWithin,
  realOrSame,
  realPath,
  repositoryOf,
  slashed,
} from '../../util/files/paths.js';
import { repositoryAt } from '../git/repository.js';
import { movePath, movesInto, type Worktree, worktreeAround } from './origin.js';
import { holdsSecret, isLockedName, isSecretName, isStateName } from './protected.js';

export interface AccessScope {
  cwd: string;
  sandbox: Sandbox;
  rules: FileRules;
}

/** Offshoot and other agents keep worktrees inside folders that are otherwise protected. */
const WORKTREE = /^.*[\\/]\.(offshoot|claude|codex)[\\/]worktrees[\\/][^\\/]+/;

export const CHECK_OUTPUT = '.check-output';

/** What one child may read and write. The file tools and the confinement of processes both ask it. */
export class Access {
  /** The child's folder. Like every path that a method takes, it has no link in it. */
  readonly root: string;
  readonly hidden: string[];
  private readonly worktree: string | undefined;
  private allowed: ((path: string) => boolean) | undefined;

  constructor(readonly scope: AccessScope) {
    this.root = realPath(scope.cwd);
    const hidden = scope.rules.hidden.filter((path) => !isWithin(path, dirname(this.root)));
    // Only a worktree of ours lies inside a hidden folder.
    this.hidden = hidden.length < scope.rules.hidden.length ? [...hidden, ...copiesOf(hidden, this.root)] : hidden;
    this.worktree = WORKTREE.exec(this.root)?.[0];
  }

  /** Returns the real path for one that a model gave, or throws the reason why the child may not use it. */
  resolve(given: string, purpose: 'read' | 'list' | 'write'): string {
    const { cwd, sandbox } = this.scope;
    if (purpose === 'write' && sandbox === 'read-only') throw new Denied('the sandbox is read-only.');
    if (purpose !== 'write' && this.isCheckOutput(given)) return given;
    const { written, path, worktree } = this.follow(resolve(cwd, given));
    const isPackage = worktree?.borrowed.some(({ source }) => isWithin(realOrSame(source), path));
    if (
      worktree &&
      purpose === 'write' &&
      (isPackage || (isWithin(worktree.checkout, path) && !isWithin(worktree.top, path)))
    ) {
      throw new Denied(`${given} leads to the user's own files, which a child in a worktree never changes.`);
    }
    if (sandbox !== 'full-access' && !isWithin(this.root, path) && !isPackage) {
      throw new Denied(`${given} is outside the working folder, ${cwd}.`);
    }
    // A link's own name counts too: `.env` often points at a file that is called something else.
    const names = [path, resolve(this.root, relative(cwd, written))];
    if (names.some((name) => this.isSecret(name, purpose === 'list'))) throw secretError(given);
    const changesState = purpose === 'write' && names.some((name) => this.isHidden(name));
    if (
      changesState ||
      (purpose === 'write' && sandbox !== 'full-access' && names.some((name) => this.isLocked(name)))
    ) {
      throw new Denied(`${given} controls git, Offshoot or an agent. Say in your answer what should change.`);
    }
    return path;
  }

  /** Its name cannot be guessed and its folder cannot be listed, so only the child that was told of it can read it. */
  private isCheckOutput(path: string): boolean {
    return dirname(path) === this.scope.rules.worktrees && path.endsWith(CHECK_OUTPUT);
  }

  /** In a worktree, a path into the user's checkout means the child's copy. */
  private follow(asked: string): { written: string; path: string; worktree?: Worktree } {
    const real = realPath(asked);
    const worktree = isWithin(this.root, real) ? undefined : worktreeAround(this.root);
    if (!worktree) return { written: asked, path: real };
    const moves = movesInto(worktree);
    const written = movePath(asked, moves);
    return { written, path: realPath(movePath(realPath(written), moves)), worktree };
  }

  isSecret(path: string, isFolder: boolean): boolean {
    return (isSecretName(this.nameOf(path) + (isFolder ? '/' : '')) || this.isHidden(path)) && !this.allows(path);
  }

  holdsSecret(path: string, text: string): boolean {
    return holdsSecret(slashed(path), text) && !this.allows(path);
  }

  isLocked(path: string): boolean {
    return isLockedName(this.nameOf(path)) || this.scope.rules.locked.some((locked) => isWithin(locked, path));
  }

  isHidden(path: string): boolean {
    return isStateName(this.nameOf(path)) || this.hidden.some((hidden) => isWithin(hidden, path));
  }

  show(path: string): string {
    return slashed(isWithin(this.root, path) ? path.slice(inside(this.root, '').length) || '.' : path);
  }

  private nameOf(path: string): string {
    return slashed(this.worktree && isWithin(this.worktree, path) ? path.slice(this.worktree.length) : path);
  }

  private allows(path: string): boolean {
    const { allowRead } = this.scope.rules;
    if (allowRead.length === 0) return false;
    this.allowed ??= globMatcher(allowRead.map(atAnyDepth));
    return this.allowed(this.show(path)) || this.allowed(slashed(path));
  }
}

/** Where the worktree around `folder` has its copies of those paths that are in another checkout of its repository. */
function copiesOf(paths: string[], folder: string): string[] {
  const top = repositoryOf(folder);
  const commonDir = top && repositoryAt(top)?.commonDir;
  if (!commonDir) return [];
  return paths.flatMap((path) => {
    const other = repositoryOf(dirname(path));
    const copy = other && repositoryAt(other)?.commonDir === commonDir && join(top, relative(other, path));
    return copy && existsSync(copy) ? copy : [];
  });
}

export const secretError = (given: string): Error =>
  new Denied(`${given} may hold secrets. Only the user can allow it, with allowRead in the config.`);
