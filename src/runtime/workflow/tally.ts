import type { StopCause, SubagentResult, SubagentStopReason } from '../../contract/result.js';
import type { CallOutcome, ScriptEnd, WorkflowReport } from '../../contract/workflow.js';
import { messageOf } from '../../util/errors.js';
import { oneLine } from '../../util/text.js';
import { isSchemaFailure } from '../turn/acceptance.js';

const MAX_NOTES = 50;
/** These are an agent's own answer, or the user's wish. */
const NO_LOSS: SubagentStopReason[] = ['completed', 'refusal', 'check-failed', 'aborted'];

/** What became of a script's agents. A script may go on without some, and must not then pass for complete. */
export class Tally {
  readonly agents: WorkflowReport['agents'] = { total: 0, reused: 0, lost: 0 };
  private readonly notes = new Set<string>();
  private firstLoss: StopCause | undefined;

  constructor(private readonly say: (note: string) => void) {}

  /** Each is said once. */
  note(text: string): void {
    if (this.notes.has(text) || this.notes.size === MAX_NOTES) return;
    this.notes.add(text);
    this.say(text);
  }

  ended(result: SubagentResult, { value, error }: CallOutcome): void {
    const { stopReason, diagnostic, outage, label, reused } = result;
    if (reused) this.agents.reused++;
    const isLoss = !NO_LOSS.includes(stopReason) && !isSchemaFailure(result);
    if (value === null || error !== undefined) {
      this.countUnanswered(stopReason);
      // The workflow's own diagnostic tells of those that are lost.
      if (!isLoss)
        this.note(`The agent ${oneLine(label, 60)} gave no answer (${stopReason}): ${oneLine(diagnostic ?? '', 300)}`);
    }
    if (!isLoss) return;
    const cause = { stopReason, diagnostic: `${oneLine(label, 60)}: ${diagnostic}`, ...(outage && { outage }) };
    this.countLoss(cause as StopCause);
  }

  /** Gives what the script's call throws. */
  lose(cause: StopCause): Error {
    this.countUnanswered(cause.stopReason);
    this.countLoss(cause);
    return new Error(cause.diagnostic);
  }

  /** Inside `parallel` a refusal is only a null, so someone must be told. */
  refused(error: unknown, isConfigAtFault: boolean): unknown {
    if (isConfigAtFault) return this.lose({ stopReason: 'error', diagnostic: messageOf(error) });
    this.countUnanswered('error');
    this.note(`An agent was refused: ${oneLine(messageOf(error), 500)}`);
    return error;
  }

  report(end: ScriptEnd | undefined): WorkflowReport {
    return {
      value: end && 'value' in end ? end.value : null,
      agents: structuredClone(this.agents),
      notes: [...this.notes],
    };
  }

  /** A loss comes first, since a script that throws after one has most likely met its null. */
  causeOf(end: ScriptEnd | undefined): StopCause | undefined {
    const own = end && 'stopReason' in end ? end : undefined;
    const { firstLoss, agents } = this;
    if (!firstLoss) return own;
    const loss = `It lost ${agents.lost} of its ${agents.total} agents. The first: ${firstLoss.diagnostic}`;
    if (own && own.stopReason !== 'error') return { ...own, diagnostic: `${own.diagnostic} ${loss}` };
    return { ...firstLoss, diagnostic: own ? `${loss} The script then threw: ${own.diagnostic}` : loss };
  }

  private countUnanswered(reason: SubagentStopReason): void {
    const { unanswered } = this.agents;
    this.agents.unanswered = { ...unanswered, [reason]: (unanswered?.[reason] ?? 0) + 1 };
  }

  private countLoss(cause: StopCause): void {
    this.agents.lost++;
    this.firstLoss ??= cause;
  }
}
