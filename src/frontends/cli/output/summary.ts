import { formatDuration } from '../../../contract/budget.js';
import {
  hasEdits,
  isRunCap,
  STOP_REASONS,
  type SubagentResult,
  type SubagentStopReason,
} from '../../../contract/result.js';
import type { RunStatus } from '../../../contract/run-status.js';
import { addUsage, NO_USAGE, type Usage } from '../../../contract/usage.js';
import { NeededCap } from './needed-cap.js';
import { RefusedHosts } from './refused-hosts.js';
import { counted, dollars, lookOf, oneLine, painterFor, spent, terminalSafe, unansweredText } from './text.js';

const EXAMPLES = 3;
const MAX_ASIDES = 10;
const HOUR_MS = 3_600_000;
const paint = painterFor(process.stderr);

/** What to do next, and the command or the address for that. */
export type Step = [purpose: string, line: string];

/** What a run's results add up to. It keeps a few examples, however many results there are. */
export class ResultTally {
  done = 0;
  usage = NO_USAGE;
  /** What the summary says after its counts, such as the score. */
  readonly remarks: string[] = [];
  /** The file of `--output` could not be written. */
  isOutputLost = false;
  private reused = 0;
  /** How many failed for a file that could not be attached, which only the user can mend. */
  private unattached = 0;
  readonly byReason = new Map<SubagentStopReason, Group>();
  /** For each backend that was given up on, the last result that says so. */
  private readonly outages = new Map<string, SubagentResult>();
  /** The stop reasons that the run's own caps gave. */
  private readonly capsReached = new Set<SubagentStopReason>();
  private readonly neededCap = new NeededCap();
  private readonly denied: Group = { count: 0, examples: [] };
  private readonly refused = new RefusedHosts();
  private readonly asides: string[] = [];
  /** How many completed with edits that a merge would take. */
  edited = 0;

  constructor(
    public tasks: number,
    private readonly network?: readonly string[],
  ) {}

  get allCompleted(): boolean {
    return this.done >= this.tasks && this.failures.length === 0 && !this.isOutputLost;
  }

  get failures(): SubagentStopReason[] {
    return STOP_REASONS.filter((reason) => reason !== 'completed' && this.byReason.has(reason));
  }

  add(result: SubagentResult): void {
    this.done++;
    this.neededCap.add(result);
    if (result.reused) this.reused++;
    if (result.diagnostic?.startsWith('attach: ')) this.unattached++;
    this.usage = addUsage(this.usage, result.treeUsage);
    const group = this.byReason.get(result.stopReason) ?? { count: 0, examples: [] };
    if (group.count++ < EXAMPLES) group.examples.push(result);
    this.byReason.set(result.stopReason, group);
    for (const artifact of result.artifacts)
      if (artifact.type === 'aside' && this.asides.length < MAX_ASIDES)
        this.asides.push(`${result.label}: ${artifact.note}`);
    if (result.deniedCalls && this.denied.count++ < EXAMPLES) this.denied.examples.push(result);
    for (const text of unansweredText(result.agents?.unanswered))
      if (this.asides.length < MAX_ASIDES)
        this.asides.push(`${result.label}: of its ${counted(result.agents?.total ?? 0, 'agent')}, ${text}.`);
    this.refused.add(result.refusedHosts);
    if (result.outage) this.outages.set(result.outage.backend, result);
    if (isRunCap(result.diagnostic)) this.capsReached.add(result.stopReason);
    if (result.stopReason === 'completed' && hasEdits(result.artifacts)) this.edited++;
  }

  /** The run's own `usage` also counts the tasks that have no result yet, and every turn of the others. */
  summary({ elapsedMs, usage = this.usage }: { elapsedMs?: number; usage?: Usage } = {}): string[] {
    const tasks = `${this.done < this.tasks ? `${this.done} of ` : ''}${counted(this.tasks, 'task')}`;
    const totals = [
      elapsedMs ? `${tasks} in ${formatDuration(elapsedMs)}` : tasks,
      ...(this.reused > 0 ? [`${this.reused} reused`] : []),
      counted(usage.steps, 'step'),
      ...spent(usage),
      ...cachingOf(usage),
      ...(usage.batchSaved ? [`the batch price saved ${dollars(usage.batchSaved)}`] : []),
    ];
    const rows = STOP_REASONS.flatMap((reason) => {
      const { count, examples } = this.byReason.get(reason) ?? {};
      if (!count || !examples) return [];
      const { mark, style } = lookOf(reason);
      const row = paint(style, `  ${mark} ${String(count).padStart(String(this.tasks).length)} ${reason}`);
      return reason === 'completed'
        ? row
        : `${row}${' '.repeat(14 - reason.length)}${paint('dim', labelsOf({ count, examples }))}`;
    });
    const { denied } = this;
    const outages = [...this.outages].map(([backend, { diagnostic }]) =>
      paint('yellow', oneLine(`Gave up on ${backend}. ${diagnostic}`, 1000)),
    );
    return [
      paint('bold', totals.join(' · ')),
      ...rows,
      ...(denied.count > 0
        ? [paint('yellow', `${counted(denied.count, 'task')} had tool calls denied: ${labelsOf(denied)}`)]
        : []),
      ...this.refused.lines(this.network).map((line) => paint('yellow', oneLine(line, 20_000))),
      ...outages,
      ...this.asides.map((note) => paint('yellow', oneLine(note, 1000))),
      ...this.remarks.map(terminalSafe),
    ];
  }

  /** Nothing unless some task failed in a way that another attempt may mend. */
  retryStep({ caps, usage }: Pick<RunStatus, 'caps' | 'usage'>, resume: (words: string) => string): Step | undefined {
    const retryable = this.failures.filter((reason) => reason !== 'aborted');
    if (retryable.every((reason) => reason === 'check-failed')) return undefined;
    return this.whenToRetry([`--retry ${retryable.join(',')}`, ...this.raised(caps, usage)].join(' '), resume);
  }

  /** A task that failed by itself, and not for a kill or for another's failure. */
  get firstFailed(): SubagentResult | undefined {
    return this.failures.flatMap((reason) =>
      reason === 'aborted' ? [] : (this.byReason.get(reason)?.examples ?? []),
    )[0];
  }

  /** Under the same caps a retry would end at once, so these flags raise the ones that were reached. */
  private raised({ tokens, cost }: RunStatus['caps'], usage: Usage): string[] {
    return [
      ...(tokens && this.capsReached.has('token-budget')
        ? [`--run-tokens ${this.neededCap.inPlaceOf(tokens, 'tokens', usage)}`]
        : []),
      ...(cost && this.capsReached.has('cost-budget')
        ? [`--run-cost ${this.neededCap.inPlaceOf(cost, 'cost', usage)}`]
        : []),
    ];
  }

  /** Trying again at once would only meet the same outage. */
  private whenToRetry(retry: string, resume: (words: string) => string): Step {
    const withCap = this.neededCap.hasSamples ? 'With a cap that fits:' : 'With twice the cap:';
    const asItIs = this.unattached > 0 ? 'Mend the files that could not be attached, and then:' : 'Try again:';
    if (this.outages.size === 0) return [this.capsReached.size > 0 ? withCap : asItIs, resume(retry)];
    const ends = [...this.outages.values()].map(({ outage }) => Date.parse(outage?.until ?? ''));
    if (ends.some(Number.isNaN)) return ['Once it is put right:', resume(retry)];
    const hours = Math.ceil((Math.max(...ends) - Date.now()) / HOUR_MS + 0.25);
    return hours > 0 ? ['Wait, and carry on:', resume(`${retry} --max-wait ${hours}h`)] : ['Try again:', resume(retry)];
  }
}

/** Some results, of which only the first few are kept. */
interface Group {
  count: number;
  examples: SubagentResult[];
}

const labelsOf = ({ count, examples }: Group): string =>
  [...examples.map(({ label }) => oneLine(label, 24)), ...(count > EXAMPLES ? ['…'] : [])].join(', ');

function cachingOf({ cachedTokens, inputTokens, saved = 0 }: Usage): string[] {
  if (cachedTokens <= 0) return [];
  const share = `${Math.round((100 * cachedTokens) / inputTokens)}% of input cached`;
  return [saved > 0 ? `caching saved ${dollars(saved)} (${share})` : share];
}
