import { invalid } from '../../contract/errors.js';
import type { PullRequest } from '../../contract/merge.js';
import { WORKFLOW } from '../../contract/workflow.js';
import { storedMerges } from '../../store/merges.js';
import type { RunMerge, RunRecord } from '../../store/records.js';
import { usageInRun } from '../../store/spending.js';
import { messageOf } from '../../util/errors.js';
import { Git, toText } from '../../workspace/git/git.js';
import { GitHub, type ListedPullRequest } from '../../workspace/git/github.js';
import { Remote } from '../../workspace/git/remote.js';
import type { Workspace } from '../../workspace/workspace.js';
import { repositoryFor } from '../../workspace/worktrees/location.js';
import { fixStatusOf } from '../read/status.js';
import { isAncestor } from './change.js';
import { mergeableOf } from './mergeable.js';
import type { MergerParts } from './merger.js';
import { type Summary, titleOf, withSection } from './pull-request-text.js';
import { Target } from './target.js';

interface Connection extends Awaited<ReturnType<Remote['branches']>> {
  git: Git;
  remote: Remote;
  github: GitHub;
  listed: ListedPullRequest[];
}

async function connect(
  { processes }: Workspace,
  cwd: string,
  branch: string,
  signal: AbortSignal | undefined,
): Promise<Connection> {
  const git = await Git.open(processes, repositoryFor(cwd));
  const remote = await Remote.of(git, signal);
  const github = await GitHub.open(git, remote, branch, signal);
  const [listed, { tips, main }] = [await github.list(), await remote.branches()];
  if (branch === main) throw new Error(`${branch} is the default branch of ${remote.name}. Merge into another.`);
  return { git, remote, github, listed, tips, main };
}

/** Throws if the branch could not be pushed, or `gh` could not open a pull request for it. It changes nothing. */
export async function verifyRemote(
  workspace: Workspace,
  cwd: string,
  branch: string,
  signal?: AbortSignal,
): Promise<void> {
  try {
    const { git, remote } = await connect(workspace, cwd, branch, signal);
    const target = new Target(git, branch);
    await target.verify();
    await remote.push(await target.tip(), branch, true);
  } catch (error) {
    signal?.throwIfAborted();
    throw invalid(`No pull request could be opened. ${messageOf(error)}`);
  }
}

/** Pushes a branch that a run has been merged into, and opens or updates its pull request. It rejects only if stopped. */
export async function sendPullRequest(
  parts: MergerParts,
  run: RunRecord,
  options: RunMerge['options'],
  signal: AbortSignal,
): Promise<PullRequest> {
  try {
    return await send(parts, run, options, signal);
  } catch (error) {
    signal.throwIfAborted();
    const diagnostic = `The merge is done, but its pull request is not. ${messageOf(error)}`;
    return { url: null, status: 'failed', diagnostic: parts.redact(diagnostic) };
  }
}

async function send(
  parts: MergerParts,
  run: RunRecord,
  options: RunMerge['options'],
  signal: AbortSignal,
): Promise<PullRequest> {
  const { into } = options;
  const connection = await connect(parts.workspace, parts.cwd, into, signal);
  const { git, remote, github, listed, tips, main } = connection;
  const skipped = (diagnostic: string): PullRequest => ({ url: null, status: 'skipped', diagnostic });
  const tip = await git.lookUp(`refs/heads/${into}`);
  const { summary, start } = summaryOf(parts, run, options);
  if (!tip && summary.merged.length > 0) throw new Error(`The tasks' repository is not ${git.repository.top}.`);
  if (!tip) return skipped(`Nothing is merged into ${into}, so there is no pull request.`);
  const open = listed.find(({ state }) => state === 'OPEN');
  const closed = !open && listed.find(({ headRefOid }) => headRefOid === tip);
  if (closed) return skipped(`${closed.url} has these very commits, and is ${closed.state.toLowerCase()}.`);

  const names = (await branchesMeant(connection, start)).filter((name) => name !== into);
  const base = github.forkOwner || names.includes(main ?? '') ? undefined : names[0];
  const baseTip = tips.get(base ?? main ?? '');
  if (!open && baseTip && (await isAncestor(git, tip, baseTip)))
    return skipped(`${into} has nothing that ${base ?? main} lacks, so there is no pull request.`);

  await remote.push(tip, into);
  const body = withSection(open?.body ?? '', summary);
  if (!open) {
    const subject = toText(await git.run(['rev-list', '-1', '--no-commit-header', '--format=%s', tip, '--']));
    return { url: await github.create(base, titleOf(summary, subject), body), status: 'opened', diagnostic: null };
  }
  if (body !== open.body && summary.usage.steps + summary.merged.length > 0) await github.setBody(open, body);
  return { url: open.url, status: 'updated', diagnostic: null };
}

/** The remote's branches at the commit that the work began from. With none, or if that is HEAD, the user's own branch. */
async function branchesMeant({ git, remote, tips }: Connection, start: string | undefined): Promise<string[]> {
  const prefixes = ['refs/heads/', `refs/remotes/${remote.name}/`];
  const onRemote = (refs: string): string[] =>
    toText(refs)
      .split('\n')
      .flatMap((ref) => prefixes.flatMap((prefix) => (ref.startsWith(prefix) ? ref.slice(prefix.length) : [])))
      .filter((name) => tips.has(name));
  const isElsewhere = start && start !== (await git.lookUp('HEAD'));
  const args = ['for-each-ref', '--format=%(refname)', `--points-at=${start}`, ...prefixes];
  const atStart = isElsewhere ? onRemote(await git.run(args)) : [];
  return atStart.length > 0 ? atStart : onRemote(await git.run(['symbolic-ref', '-q', 'HEAD'], { isQuery: true }));
}

function summaryOf(
  { store, trees, workspace, redact }: MergerParts,
  { id: run, fix, merge, reduce }: RunRecord,
  { into, check }: RunMerge['options'],
): { summary: Summary; start: string | undefined } {
  const results = storedMerges(store.read, run, into).map(({ result }) => result);
  const known = new Set([reduce, ...results.map(({ id }) => id)]);
  const leftOut = [...store.read.tasks(run)]
    .filter(({ id, provider, mode }) => !known.has(id) && provider !== WORKFLOW && mode !== 'client')
    .map(({ label }) => ({ label, diagnostic: 'It was left out.' }));
  const merged = results.filter(({ status }) => status === 'merged');
  const tasks = merged.map(({ id }) => mergeableOf(id, trees, workspace.worktrees.home));
  const summary: Summary = {
    ...{ run, into, merged, usage: usageInRun(store.read, run) },
    unmerged: [...results.filter(({ status }) => status !== 'merged'), ...leftOut],
    checks: check ? [check] : [...new Set(tasks.flatMap((task) => task.check?.check.shown ?? []))],
    // What its command found speaks only of the run's own branch.
    fix: fix && merge?.options.into === into ? fixStatusOf(fix, true) : undefined,
  };
  return { summary: redact(summary), start: tasks[0]?.base };
}
