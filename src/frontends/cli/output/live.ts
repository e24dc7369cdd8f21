import type { RuntimeEvents } from '../../../contract/events.js';
import type { RunStatus } from '../../../contract/run-status.js';
import type { Runtime } from '../../../contract/runtime.js';
import { addUsage, NO_USAGE, tokensOf } from '../../../contract/usage.js';
import { WORKFLOW } from '../../../contract/workflow.js';
import { type Activity, frame } from './frame.js';
import { awaitingTexts } from './questions.js';
import type { ResultTally } from './summary.js';
import { painterFor } from './text.js';

const FRAME_MS = 100;
const STATUS_MS = 1000;
const screen = process.stderr;
const paint = painterFor(screen);

/** The block at the foot of the terminal. Events only update counters; a timer draws. */
export class LiveView {
  private readonly active = new Map<string, { activity: Activity; siblings: Set<Activity> }>();
  private readonly roots = new Set<Activity>();
  private readonly startedAt = Date.now();
  private readonly timer = setInterval(() => this.draw(), FRAME_MS).unref();
  private readonly statusTimer = setInterval(() => void this.follow(), STATUS_MS).unref();
  /** While another process runs the tasks, and no event comes here. */
  private followed: RunStatus | undefined;
  private hasWorkflow = false;
  /** A child has left memory, so only the store can say what it waits for. */
  private hasSuspended = false;
  /** From the store, which also counts the agents that are queued, or were reused. */
  private phases: RunStatus['phases'];
  private readonly unsubscribe: (() => void)[];
  private usage = NO_USAGE;
  /** Top-level turns that ended in this process. Counting a resumed run's earlier results would inflate the rate. */
  private ended = 0;
  private lines: string[] = [];
  private isHidden = false;
  private awaiting: string[] = [];

  constructor(
    private readonly runtime: Pick<Runtime, 'on' | 'holdups'>,
    private readonly tally: ResultTally,
    private readonly status: () => Promise<RunStatus>,
  ) {
    this.unsubscribe = [
      runtime.on('subagent/start', (child) => this.start(child)),
      runtime.on('subagent/progress', (progress) => this.update(progress)),
      runtime.on('subagent/end', (child) => this.end(child)),
    ];
    // A run that is resumed has spent something already.
    status().then(
      ({ usage }) => {
        this.usage = addUsage(this.usage, usage);
      },
      () => {},
    );
  }

  above<T>(write: () => T): T {
    const { lines } = this;
    this.show([]);
    const written = write();
    this.show(lines);
    return written;
  }

  /** Clears the block, and draws nothing until what this returns is called. */
  hide(): () => void {
    this.isHidden = true;
    this.show([]);
    return () => {
      this.isHidden = false;
    };
  }

  close(): void {
    clearInterval(this.timer);
    clearInterval(this.statusTimer);
    for (const remove of this.unsubscribe.splice(0)) remove();
    this.show([]);
  }

  private start({ id, parentId, label, phase, provider }: RuntimeEvents['subagent/start']): void {
    this.hasWorkflow ||= provider === WORKFLOW;
    const activity: Activity = {
      label: phase ? `${phase} › ${label}` : label,
      startedAt: Date.now(),
      steps: 0,
      tokens: 0,
      doing: 'starting',
      waiting: false,
      children: new Set(),
    };
    const siblings = this.active.get(parentId ?? '')?.activity.children ?? this.roots;
    siblings.add(activity);
    this.active.set(id, { activity, siblings });
  }

  private update(progress: RuntimeEvents['subagent/progress']): void {
    if (progress.type === 'usage') this.usage = addUsage(this.usage, progress.usage);
    const activity = this.active.get(progress.id)?.activity;
    if (!activity) return;
    switch (progress.type) {
      case 'step':
        activity.steps++;
        activity.doing = 'thinking';
        break;
      case 'text':
        activity.doing = 'writing';
        break;
      case 'restart':
        activity.doing = 'retrying';
        break;
      case 'tool-call':
        activity.doing = progress.name;
        break;
      case 'usage':
        activity.tokens += tokensOf(progress.usage);
        break;
      case 'state':
        activity.waiting = progress.state === 'waiting';
        break;
    }
  }

  private end({ id, parentId, result }: RuntimeEvents['subagent/end']): void {
    const entry = this.active.get(id);
    if (!entry) return;
    if (result.suspended) this.hasSuspended = true;
    else if (parentId === null) this.ended++;
    this.active.delete(id);
    entry.siblings.delete(entry.activity);
    // An interrupted parent leaves its background children running.
    for (const other of entry.activity.children.size > 0 ? this.active.values() : []) {
      if (other.siblings === entry.activity.children) other.siblings = this.roots.add(other.activity);
    }
  }

  private async follow(): Promise<void> {
    const isHere = this.active.size + this.ended > 0;
    // A store that cannot be read ends the command by itself.
    const status =
      isHere && !this.hasWorkflow && !this.hasSuspended ? undefined : await this.status().catch(() => undefined);
    this.followed = isHere ? undefined : status;
    this.phases = status?.phases;
    this.awaiting = awaitingTexts(status ?? {});
  }

  private draw(): void {
    if (this.isHidden) return;
    const { tasks, done, byReason } = this.tally;
    const { followed } = this;
    const now = Date.now();
    const elapsedMs = now - this.startedAt;
    const holdups = [...this.runtime.holdups(), ...this.awaiting];
    const isPredictable = this.ended >= 3 && done < tasks && holdups.length === 0;
    const snapshot = {
      now,
      tasks,
      done,
      failed: done - (byReason.get('completed')?.count ?? 0),
      active: this.active.size,
      waiting: [...this.active.values()].filter(({ activity }) => activity.waiting).length,
      usage: this.usage,
      elapsedMs,
      leftMs: isPredictable ? (elapsedMs / this.ended) * (tasks - done) : undefined,
      holdups,
      phases: this.phases,
      roots: this.roots,
      ...(followed && {
        active: followed.running,
        usage: followed.usage,
        leftMs: followed.leftMs ?? undefined,
        holdups: [...followed.holdups, ...this.awaiting],
      }),
    };
    this.show(frame(snapshot, { columns: screen.columns || 80, rows: screen.rows || 24 }, paint));
  }

  /** Wrapping is off while it draws, so that each line takes one row and the block can be erased exactly. */
  private show(lines: string[]): void {
    if (lines.length + this.lines.length === 0) return;
    const back = this.lines.length > 0 ? `\r\x1b[${this.lines.length}A` : '';
    screen.write(`${back}\x1b[?7l${lines.map((line) => `\x1b[2K${line}\n`).join('')}\x1b[J\x1b[?7h`);
    this.lines = lines;
  }
}
