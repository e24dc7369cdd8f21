import type { BatchStatus } from '../../contract/batch.js';
import type { CheckRound } from '../../contract/check.js';
import type { ChildSummary, Descriptor } from '../../contract/child.js';
import type { LoggedEvent } from '../../contract/log.js';
import type { MarkedChild } from '../../contract/mark.js';
import type { MergedChild, MergeResult } from '../../contract/merge.js';
import { textOf } from '../../contract/message.js';
import type { Question } from '../../contract/question.js';
import type { SubagentResult } from '../../contract/result.js';
import type { RunStatus } from '../../contract/run-status.js';
import type { Amount, Usage } from '../../contract/usage.js';
import type { ScriptText } from '../../contract/workflow.js';
import type { Processes } from '../../process/processes.js';
import { firstUsageIn } from '../../store/answers.js';
import { holdsLinks } from '../../store/folder.js';
import { latestMerges, ownMergeResults } from '../../store/merges.js';
import * as overview from '../../store/overview.js';
import { askOwner, isAlive } from '../../store/owner.js';
import { hasEndedAs } from '../../store/progress.js';
import { openQuestions, questionOf } from '../../store/questions.js';
import { readStore, type StoreReader } from '../../store/reader.js';
import type { StoredRun } from '../../store/records.js';
import { spentInRun } from '../../store/spending.js';
import { type ChildStatus, summarize } from '../child/status.js';
import { replay } from '../child/transition.js';
import type { Edits } from './edits.js';
import { storedResults } from './results.js';
import { batchesOf, type Standing, stateOf, statusOf, workOn } from './status.js';

export { copiedIn } from '../../store/folder.js';
export { trueState } from '../../store/overview.js';
export { fixStatusOf } from './status.js';
export type { StoredRun };

/** An owner that is busy or stopped must not hold up a transcript. */
const PEEK_MS = 1000;

type Lookups =
  'runs' | 'results' | 'run' | 'findRun' | 'latestRun' | 'counts' | 'child' | 'tasks' | 'childrenOf' | 'history';

/** All that a front door may read of a state folder. It changes nothing, and needs no runtime and no config. */
export class StoreView {
  /** Runs and children, as their owners last wrote them. */
  readonly stored: Pick<StoreReader, Lookups | 'vouchedFor' | 'isStale'>;
  private git: Promise<{ edits: Edits; processes: Processes }> | undefined;

  private constructor(private readonly store: StoreReader) {
    this.stored = store;
  }

  /** Gives nothing if no run was ever stored there. */
  static open(folder: string): StoreView | undefined {
    const store = readStore(folder);
    return store && new StoreView(store);
  }

  /** A repository can ship a store, or links in place of its files. */
  static cameFromElsewhere(folder: string): boolean {
    if (holdsLinks(folder)) return true;
    const store = readStore(folder);
    const isVouchedFor = store?.vouchedFor ?? true;
    store?.close();
    return !isVouchedFor;
  }

  stateOf(run: string): Promise<Standing> {
    return stateOf(this.store, run);
  }

  statusOf(run: string): Promise<RunStatus> {
    return statusOf(this.store, run);
  }

  /** Whether a living process has the run, and so carries out every command on it. */
  hasOwner(run: string): Promise<boolean> {
    return isAlive(this.store.ownerOf(run));
  }

  async isAtWork(run: string): Promise<boolean> {
    return (await workOn(this.store, run)) !== undefined;
  }

  results(run: string, options: { wait?: boolean; signal: AbortSignal }): AsyncGenerator<SubagentResult, void> {
    return storedResults(this.store, run, options);
  }

  resultsInOrder(run: string): Iterable<SubagentResult> {
    return this.store.resultsInOrder(run);
  }

  /** By their ids, what the completed tasks of a named run cost when they were first done. */
  firstUsageIn(run: string): Map<string, Usage> {
    return firstUsageIn(this.store, run);
  }

  /** What children wait for a person to answer or allow, oldest first. */
  questions(run?: string, limit?: number): Question[] {
    return openQuestions(this.store, run, limit);
  }

  question(id: string): Question | undefined {
    return questionOf(this.store, id);
  }

  batchesOf(run: string): BatchStatus[] {
    return batchesOf(this.store, run);
  }

  /** Over all of a child's turns and attempts. */
  roundsOf(child: string): CheckRound[] {
    const rounds: CheckRound[] = [];
    let status: ChildStatus | undefined;
    for (const event of this.store.history(child)) {
      status = replay([event], status);
      if (!status || event.type !== 'checked') continue;
      const { provider, model } = summarize(status);
      const { passed, output } = event;
      const by = { turn: status.turn, attempt: status.attempts.length + 1, provider, model };
      rounds.push({ ...by, rounds: event.rounds, passed, output });
    }
    return rounds;
  }

  /** Whether any task's latest turn ended in one of these ways. */
  hasEndedAs(run: string, reasons: string[]): boolean {
    return hasEndedAs(this.store, run, reasons);
  }

  /** What became of each task in the merge that a run was submitted with. It is empty until that merge is done. */
  mergeResults(run: string): MergeResult[] {
    return ownMergeResults(this.store, run);
  }

  latestMerges(run: string): (MergeResult & { into: string })[] {
    return latestMerges(this.store, run);
  }

  countFinished(run: string): number {
    return overview.countFinished(this.store, run);
  }

  finishedRows(run: string): number[] {
    return overview.finishedRows(this.store, run);
  }

  spentIn(run: string): Amount {
    return spentInRun(this.store, run);
  }

  countUpTo(run: string, most: number): number {
    return overview.countUpTo(this.store, run, most);
  }

  firstTask(run: string): Descriptor | undefined {
    const first = overview.firstChild(this.store, run);
    const [event]: LoggedEvent[] = first ? this.store.history(first.id, 0, 1) : [];
    return event?.type === 'descriptor' ? event.descriptor : undefined;
  }

  /** The file of a run's workflow, and the text that its latest attempt ran. */
  scriptOf(run: string): Required<ScriptText> | undefined {
    const { id, scriptFile: file } = this.firstTask(run) ?? {};
    const status = id && file ? replay(this.store.history(id)) : undefined;
    return file && status ? { file, text: textOf(status.task) } : undefined;
  }

  /** The place of the latest event of any run. It only ever grows. */
  get cursor(): number {
    return overview.latestCursor(this.store);
  }

  runsPage(before: number, limit: number): { runs: StoredRun[]; next: number | null } {
    return overview.runsPage(this.store, before, limit);
  }

  childrenPage(run: string, after: number, limit: number): { children: MarkedChild[]; next: number | null } {
    return overview.childrenPage(this.store, run, after, limit);
  }

  changedChildren(run: string | null, after: number, upTo: number): MarkedChild[] {
    return overview.changedChildren(this.store, run, after, upTo);
  }

  /** The text of a child's step in flight, which is not in its log yet. */
  async streamedBy({ id, run }: ChildSummary): Promise<string> {
    const asked = askOwner<string>(this.store.ownerOf(run), { type: 'peek', id }, AbortSignal.timeout(PEEK_MS));
    const answer = await asked.catch(() => 'lost' as const);
    return typeof answer === 'object' ? answer.value : '';
  }

  async diffOf(child: string): Promise<string | undefined> {
    return (await this.openGit()).edits.diff(child);
  }

  async mergedIn(run: string): Promise<MergedChild[]> {
    return (await this.openGit()).edits.merged(run);
  }

  async close(): Promise<void> {
    if (this.git) await (await this.git).processes.close();
    this.store.close();
  }

  private openGit(): NonNullable<StoreView['git']> {
    this.git ??= Promise.all([import('./edits.js'), import('../../process/processes.js')]).then(
      ([{ Edits }, { Processes }]) => {
        const processes = new Processes();
        return { edits: new Edits(this.store, processes), processes };
      },
    );
    return this.git;
  }
}
