import type { Layout } from '../../config/tasks.js';
import { shownOutputSchema } from '../../contract/child.js';
import { invalid } from '../../contract/errors.js';
import type { SubagentResult } from '../../contract/result.js';
import type { Marked, Shape } from '../../output/columns.js';
import type { StoredRun, StoreView } from '../../runtime/read/view.js';
import { fieldsOfSchema } from '../../util/fields.js';
import { extended } from '../../util/objects.js';
import type { OutputFlags } from './flags.js';
import { counted } from './output/text.js';
import { type OutputFile, outputFileOf } from './output-file.js';
import { type Changes, changesIn } from './scoring/changes.js';
import { Expected } from './scoring/expected.js';
import { Score, scoreMarks } from './scoring/score.js';

/** What `run` and `workflow` keep with a run, so that later commands print it alike. */
export interface OutputLaunch {
  layout?: Layout;
  taskFile?: { path: string };
  expect?: string;
  /** Its flags for output, for the hints of later commands. */
  outputWords?: string[];
  /** It was started on one prompt or script. A file that happens to hold one task is still a list. */
  isSingle?: boolean;
}

/** Which of a run's results the flags ask for, and what is added to each. It throws for flags that do not suit the run. */
export class RunOutput {
  readonly shape: Shape;
  readonly file: OutputFile | undefined;
  /** Whether the run comes down to one answer, and the flags do not ask for its tasks instead. */
  readonly hasOneAnswer: boolean;
  private readonly record: StoredRun | undefined;
  private readonly launch: OutputLaunch;
  private readonly expected: Expected | undefined;
  private readonly score = new Score();
  private readonly changes: Changes | undefined;
  private tasks = 0;
  private reduce: SubagentResult | undefined;

  constructor(
    view: StoreView | undefined,
    run: string,
    private readonly flags: OutputFlags,
  ) {
    this.record = view?.stored.run(run);
    this.launch = (this.record?.launch ?? {}) as OutputLaunch;
    const { layout, taskFile, isSingle } = this.launch;
    const expect = flags.expect ?? this.launch.expect;
    if (flags.join && !layout)
      throw invalid('--join needs a run that was started on a file, with --join or a template.');
    if (flags.wrong && expect === undefined) throw invalid('--wrong needs the right answers; add --expect.');
    this.file = outputFileOf(flags, taskFile?.path);
    this.expected = expect === undefined ? undefined : new Expected(expect);
    this.changes = flags.changed && view && this.record ? changesIn(view, this.record) : undefined;
    // The first result cannot tell the fields, since its task may have failed.
    const first = view?.firstTask(run);
    this.shape = {
      fields: fieldsOfSchema(first && shownOutputSchema(first.profile)),
      marks: [...(this.expected ? (['expected', 'right'] as const) : []), ...(this.changes ? ['before' as const] : [])],
      joined: flags.join ? layout : undefined,
    };
    if (first) this.expected?.answerFor(first.input, this.shape.fields);
    const asksForTasks = flags.failed || flags.wrong || flags.changed;
    this.hasOneAnswer = Boolean(isSingle || this.record?.reduce) && !this.record?.merge && !asksForTasks;
  }

  /** Of the file that the tasks were made from. */
  get layout(): Layout | undefined {
    return this.launch.layout;
  }

  isTheAnswer(result: SubagentResult): boolean {
    return this.hasOneAnswer && (!this.record?.reduce || result.reduced !== undefined);
  }

  /** Gives nothing for a result that the flags leave out. */
  select(result: SubagentResult): Marked | undefined {
    return this.ifAskedFor(this.mark(result));
  }

  /** As `select`, and the result counts for `remarks`. */
  take(result: SubagentResult): Marked | undefined {
    const marked = this.mark(result);
    if (result.reduced) this.reduce = result;
    else this.tasks++;
    if (!result.reduced && this.expected) this.score.add(marked);
    return this.ifAskedFor(marked);
  }

  /** For the summary. */
  remarks(): string[] {
    return [...this.score.lines(), ...(this.changes ? [this.changes.summary] : []), ...this.trial(), ...this.reduced()];
  }

  private reduced(): string[] {
    const { reduced, stopReason } = this.reduce ?? {};
    if (!reduced || stopReason !== 'completed') return [];
    const { answers, failed, groups } = reduced;
    const read = `The reduce read ${counted(answers, 'answer')}${groups > 0 ? `, by way of notes on ${counted(groups, 'group')}` : ''}`;
    return [failed > 0 ? `${read}. It lacks ${counted(failed, 'task')} that failed, and was told so.` : `${read}.`];
  }

  private trial(): string[] {
    const { name, limit, sample } = this.record?.naming ?? {};
    if (this.tasks !== (limit ?? sample)) return [];
    const [flag, which] = limit ? ['--limit', 'from the top'] : ['--sample', 'picked at random'];
    const rest = name
      ? `Without ${flag}, the same command does the rest, and reuses these.`
      : 'For a later run to reuse them, give both the same --name.';
    return [`This run is a trial, and holds only ${counted(this.tasks, 'row')}, ${which}. ${rest}`];
  }

  private mark(result: SubagentResult): Marked {
    const { expected, changes } = this;
    const before = changes?.before.get(result.id);
    const scored = expected && !result.reduced ? extended(result, scoreMarks(expected, result)) : result;
    return before ? extended(scored, { before }) : scored;
  }

  private ifAskedFor(result: Marked): Marked | undefined {
    const { failed, wrong, changed } = this.flags;
    const isLeftOut =
      (failed && result.stopReason === 'completed') || (wrong && result.right !== false) || (changed && !result.before);
    return isLeftOut ? undefined : result;
  }
}
