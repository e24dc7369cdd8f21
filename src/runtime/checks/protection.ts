import { relative, resolve } from 'node:path';
import type { CheckPlan, DefiningFiles, FileWrite } from '../../contract/check.js';
import { textOf } from '../../contract/message.js';
import { realOrSame, slashed } from '../../util/files/paths.js';
import { firstFew } from '../../util/text.js';
import { definingFiles, withoutSubjects } from '../../workspace/checks/defining-files.js';
import { ProtectedPaths } from '../../workspace/checks/patterns.js';
import { type Difference, ProtectedFiles } from '../../workspace/checks/protected-files.js';
import type { Verdict } from '../../workspace/checks/runner.js';
import { settingsMatcher } from '../../workspace/checks/runner-settings.js';
import { TOOL_SETTINGS } from '../../workspace/problems/suppressions.js';
import { Access } from '../../workspace/sandbox/access.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Child } from '../child/child.js';
import { isOpen } from '../child/status.js';
import type { Trees } from '../tree/trees.js';

export interface ProtectionParts {
  workspace: Workspace;
  trees: Trees;
  announceLog(child: Child, text: string): void;
}

/** How a child's protected files stand, once all that is known to be its doing has been undone. */
interface Standing {
  undone: string[];
  /** Its new files, which can be set aside. */
  added: Difference[];
  /** Changes that may be a person's, and so stay. */
  left: Difference[];
}

/** Runs the check once. In a worktree, what the work that is given to `around` changes is undone with the rest. */
export type RunCheck = (around?: (run: () => Promise<Verdict>) => Promise<Verdict>) => Promise<Verdict>;

const MAX_NAMED_FILES = 20;
const NONE: DefiningFiles = { files: [], packages: [] };

/** Keeps a child from passing its check by changing it, and never puts back or deletes what may be the user's. */
export class Protection {
  constructor(private readonly parts: ProtectionParts) {}

  /** Notes the protected files before the child can change them, unless it has such a note already. */
  async begin(child: Child, check: CheckPlan): Promise<void> {
    if (!child.status.protection) {
      const defining = this.definingFilesOf(child, check);
      if (patternsOf(check, defining).length === 0) return;
      const state = this.notedBeside(child, defining) ?? (await this.note(child, defining));
      child.record({ type: 'protected', state, defining });
    }
    const files = this.filesOf(child);
    files.bringBack(child.id);
    child.protectedFolder = { folder: realOrSame(child.cwd), note: files.noteOf(stateOf(child)) };
  }

  /** Passes only if the check does on the protected files as they were, both with the child's new ones and without. */
  async guard(child: Child, runCheck: RunCheck): Promise<Verdict> {
    if (!child.status.protection) return runCheck();
    const files = this.filesOf(child);
    const { undone, added, left } = await this.putBack(child);
    if (left.length > 0) return { passed: false, output: this.describeLeft(child, left) };
    const watched = async (run: () => Promise<Verdict>): Promise<Verdict> => {
      const verdict = await run();
      // The check runs the child's code, which could rewrite a test before that test is read.
      const changed = (await this.differences(child)).filter(({ was }) => was);
      if (changed.length === 0) return verdict;
      const output = `${verdict.output}\n[Protected files changed during the check: ${named(pathsOf(changed))}.]`;
      return { passed: false, output };
    };
    let verdict = await runCheck(watched);
    if (verdict.passed && added.length > 0) {
      const { passed, output } = await runCheck((run) => files.without(child.id, pathsOf(added), () => watched(run)));
      const note = `[It must also pass without your new protected files, and does not: ${named(pathsOf(added))}.]`;
      if (!passed) verdict = { passed, output: `${output}\n${note}`.trimStart() };
    }
    if (undone.length === 0) return verdict;
    return { ...verdict, output: `[Protected files were put back as they were: ${named(undone)}.]\n${verdict.output}` };
  }

  /** For an attempt that has not passed. What it leaves must not help a retry, or the next child in its folder, to pass. */
  async giveUp(child: Child): Promise<void> {
    if (!child.status.protection) return;
    if (!child.descriptor.isolation) this.filesOf(child).bringBack(child.id);
    // Its `cwd` is not its worktree if it was stopped before it was resumed, or if it works on another machine.
    if (!child.protectedFolder) return;
    const { added, left } = await this.putBack(child);
    const touched = touchedBy(child);
    const own = left.filter(({ path }) => child.descriptor.isolation || touched.has(path));
    this.filesOf(child).distrust(placeOf(child), [...added, ...own]);
  }

  private async putBack(child: Child): Promise<Standing> {
    const files = this.filesOf(child);
    const { isolation } = child.descriptor;
    const [written, touched] = [writtenBy(child), touchedBy(child)];
    const standing: Standing = { undone: [], added: [], left: [] };
    for (const difference of await this.differences(child)) {
      const { path, was } = difference;
      if (was) {
        const isUndone = (isolation || isOnlyWriter(written.get(path), difference)) && files.putBack(difference);
        if (isUndone) standing.undone.push(path);
        else standing.left.push(difference);
      } else if (isolation || written.has(path)) standing.added.push(difference);
      else if (touched.has(path)) standing.left.push(difference);
    }
    if (standing.undone.length > 0) child.record({ type: 'put-back', paths: standing.undone });
    return standing;
  }

  /** If the note was made on another machine, only what is protected can be named. */
  private async differences(child: Child): Promise<Difference[]> {
    const all = patternsOf(child.descriptor.check, child.status.protection?.defining ?? NONE);
    return (await this.filesOf(child).changedSince(stateOf(child))) ?? all.map((path) => ({ path, was: { link: '' } }));
  }

  private describeLeft({ descriptor }: Child, left: Difference[]): string {
    const advice =
      '[Undo that only if a command of yours did it; anything else is the work of the user, and must stay. Add a new file there with a file tool, not a command.]\n';
    return `${descriptor.isolation ? '' : advice}[Protected files have changed: ${named(pathsOf(left))}.]`;
  }

  /**
   * A file that the row names, and that the prompt is about, is the task's subject. So is a script that the child wrote, and
   * a runner's settings that it is to merge.
   */
  private definingFilesOf(child: Child, check: CheckPlan): DefiningFiles {
    const access = this.accessOf(child);
    const script = [check.script, check.fixes?.also?.script ?? []].flat().join('\n');
    const found = definingFiles({ ...check, script }, access);
    const prompt = textOf(child.status.task, '\n');
    const subjects = Object.entries(check.env).flatMap(([name, value]) =>
      name.startsWith('OFFSHOOT_VALUE_') && prompt.includes(value) ? access.show(resolve(access.root, value)) : [],
    );
    const distrusted = pathsOf(this.filesOf(child).distrusted(placeOf(child)));
    const own = [...touchedBy(child)].filter((path) => !distrusted.includes(path));
    const conflicts = (child.descriptor.mends?.conflicts ?? []).filter(settingsMatcher(found.settings ?? []));
    const { files, ...rest } = withoutSubjects(found, [...subjects, ...conflicts]);
    return { ...rest, files: files.filter((path) => !own.includes(path)) };
  }

  private async note(child: Child, defining: DefiningFiles): Promise<string> {
    const { state, unmatched } = await this.filesOf(child, defining).note(placeOf(child));
    const ours = child.descriptor.check?.fixes ? TOOL_SETTINGS : [];
    for (const glob of unmatched.map((each) => each.replace(/^\*\*\//, '')))
      if (!ours.includes(glob) && child.run.isFirstNotice(`protect ${glob}`))
        this.parts.announceLog(child, `protect: "${glob}" matches no file; check its spelling.`);
    return state;
  }

  /** In a shared folder, a child that is at work may have changed the files already, so its note of them is the true one. */
  private notedBeside(child: Child, defining: DefiningFiles): string | undefined {
    const protects = ({ descriptor }: Child, files = NONE): string =>
      JSON.stringify([descriptor.check?.protect, files]);
    for (const other of this.parts.trees.all) {
      const { run, cwd, status } = other;
      if (run !== child.run || cwd !== child.cwd || !isOpen(status) || !status.protection) continue;
      if (protects(other, status.protection.defining) === protects(child, defining)) return status.protection.state;
    }
    return undefined;
  }

  private filesOf(child: Child, defining = child.status.protection?.defining ?? NONE): ProtectedFiles {
    const { run, check } = child.descriptor;
    const paths = new ProtectedPaths(check?.protect ?? [], defining);
    return new ProtectedFiles(this.accessOf(child), paths, this.parts.workspace.worktrees.pathOf(`${run}-protected`));
  }

  private accessOf({ cwd }: Child): Access {
    return new Access({ cwd, sandbox: 'read-only', rules: this.parts.workspace.rules });
  }
}

const patternsOf = (check: CheckPlan | undefined, { files, packages, settings = [] }: DefiningFiles): string[] => [
  ...(check?.protect ?? []),
  ...files,
  ...packages,
  ...settings,
];

const stateOf = ({ status }: Child): string => status.protection?.state ?? '';

/** Names the files that a child works on, whichever folder holds them just now. */
const placeOf = ({ id, cwd, descriptor }: Child): string => (descriptor.isolation ? id : cwd);

const pathFrom = (child: Child, writer: Child, path: string): string =>
  slashed(relative(child.cwd, resolve(writer.cwd, path)));

/** What its own and its descendants' file tools wrote. */
const writtenBy = (child: Child): Map<string, FileWrite> =>
  new Map(
    child
      .subtree()
      .flatMap((each) => [...each.status.written].map(([path, how]) => [pathFrom(child, each, path), how] as const)),
  );

/** The files that changed while one of their tools ran. A person may have saved those at the same time. */
const touchedBy = (child: Child): Set<string> =>
  new Set(
    child
      .subtree()
      .flatMap((each) =>
        each.status.artifacts.flatMap((item) => ('path' in item ? pathFrom(child, each, item.path) : [])),
      ),
  );

/** Whether file tools took the file all the way from how it was to how it is. */
function isOnlyWriter(written: FileWrite | undefined, { was, is }: Difference): boolean {
  if (!written || !was || !is || 'link' in was || 'link' in is) return false;
  return written.before === was.hash && written.after === is.hash;
}

const pathsOf = (differences: Difference[]): string[] => differences.map(({ path }) => path);

const named = (paths: string[]): string => firstFew(paths, MAX_NAMED_FILES);
