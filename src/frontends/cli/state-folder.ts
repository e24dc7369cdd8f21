import { basename, resolve } from 'node:path';
import * as z from 'zod';
import { type Overrides, overridesSchema } from '../../config/overrides.js';
import { resolveConfig } from '../../config/resolve.js';
import type { Config } from '../../config/schema.js';
import { shortPath } from '../../config/text.js';
import type { ChildSummary } from '../../contract/child.js';
import { invalid, type SubagentError } from '../../contract/errors.js';
import type { RunStatusState } from '../../contract/run-status.js';
import type { ResumeOptions } from '../../contract/runtime.js';
import { createRuntime } from '../../create-runtime.js';
import { copiedIn, type StoredRun, StoreView } from '../../runtime/read/view.js';
import { configure, loadWith, projectConfig, withAnswersHidden } from './configure.js';
import type { CommonFlags } from './flags.js';
import { shellWord } from './output/text.js';
import type { OutputLaunch } from './run-output.js';

export const POLL_MS = 100;

const launchSchema = z.object({
  cwd: z.string(),
  file: z.string().optional(),
  overrides: overridesSchema,
  taskFile: z.object({ path: z.string() }).optional(),
  expect: z.string().optional(),
  editorServers: z.array(z.string()).default([]),
});

export const commandFor = (state: string, words: string): string =>
  `offshoot ${words}${state === resolve('.offshoot') ? '' : ` --state ${shellWord(shortPath(state))}`}`;

/** The state folder that the flags lead to, for the commands that work on earlier runs. */
export class StateFolder {
  readonly folder: string;
  readonly opened: StoreView | undefined;

  private constructor(
    /** Enough of a configuration to reach the folder, and no more. */
    readonly bare: Config,
    private readonly flags: CommonFlags,
    private readonly untrusted?: string,
  ) {
    this.folder = bare.state;
    this.opened = StoreView.open(this.folder);
  }

  static async open(flags: CommonFlags): Promise<StateFolder> {
    if (flags.state) return new StateFolder(resolveConfig({ state: flags.state }), flags);
    const { file, untrusted } = projectConfig(flags);
    const { state, stateIsNamed } = await loadWith({ cwd: process.cwd(), file, overrides: {} }, flags);
    return new StateFolder(resolveConfig({ state, stateIsNamed }), flags, untrusted);
  }

  get view(): StoreView {
    if (!this.opened) throw this.missing('no run');
    return this.opened;
  }

  get store(): StoreView['stored'] {
    return this.view.stored;
  }

  run(id?: string): StoredRun {
    const run = id === undefined ? this.store.latestRun() : this.store.findRun(id);
    if (!run) throw this.missing(id === undefined ? 'no run' : `no run "${id}"`);
    return run;
  }

  child(name: string): ChildSummary {
    const found = this.store.child(name);
    if (found) return found;
    const labelled: ChildSummary[] = [];
    for (const task of this.store.tasks(this.run().id)) if (task.label === name) labelled.push(task);
    if (labelled.length > 1)
      throw invalid(`${labelled.length} tasks are labelled "${name}". Give an id from: ${this.command('list')}`);
    if (!labelled[0]) throw this.missing(`no child "${name}"`);
    return labelled[0];
  }

  async stateOf(run: string): Promise<RunStatusState> {
    return (await this.view.stateOf(run)).state;
  }

  /** False for a run that a program started, which keeps its configuration to itself. */
  hasLaunch(run: string): boolean {
    return launchSchema.safeParse(this.run(run).launch).success;
  }

  /** The process that has a run keeps its own config, so a flag that asks for another would have no effect. */
  async refuseOtherConfig(run: string, { maxWait }: Pick<Overrides, 'maxWait'> = {}): Promise<void> {
    const { config } = this.flags;
    const launch = launchSchema.safeParse(this.run(run).launch).data;
    const isOtherFile = config !== undefined && launch && launch.file !== projectConfig(this.flags).file;
    if ((!isOtherFile && maxWait === undefined) || !(await this.view.hasOwner(run))) return;
    const flag = !isOtherFile ? '--max-wait' : config === false ? '--no-config' : '--config';
    throw invalid(
      `Another process has the run ${run}, and keeps its own config. Leave out ${flag}, or end that process first. ` +
        `If it is offshoot run or resume, this ends it: ${this.command(`pause ${run}`)}`,
    );
  }

  /** The configuration that a run was started with. What a copied store says about that is ignored. */
  async configOf(run: string, overrides: Overrides = {}): Promise<Config> {
    if (!this.store.vouchedFor && !this.bare.stateIsNamed) throw copiedIn(this.folder);
    const launch = this.store.vouchedFor ? launchSchema.safeParse(this.run(run).launch).data : undefined;
    const config = launch
      ? await loadWith(
          {
            ...launch,
            ...(this.flags.config !== undefined && { file: projectConfig(this.flags).file }),
            overrides: { ...launch.overrides, ...overrides },
          },
          this.flags,
        )
      : (await configure(this.flags, overrides)).config;
    const absent = launch?.editorServers.find((name) => !Object.hasOwn(config.mcpServers, name));
    if (absent !== undefined && !(await this.view.hasOwner(run))) {
      throw invalid(
        `The run ${run} has tools from its editor's MCP server "${absent}", whose settings may hold keys and are not stored. ` +
          'Carry it on in the editor, or add a server of that name to mcpServers in your config.',
      );
    }
    return {
      ...withAnswersHidden(config, launch?.taskFile?.path, launch?.expect),
      state: this.folder,
      stateIsNamed: this.bare.stateIsNamed,
    };
  }

  /** Says whether a living process has the run, and took the options. */
  async resumeInOwner(run: string, options?: ResumeOptions): Promise<boolean> {
    const runtime = await createRuntime(this.bare);
    return runtime.resumeInOwner(run, options).finally(() => runtime.close());
  }

  command(words: string): string {
    return commandFor(this.folder, words);
  }

  /** `resume` keeps none of a run's flags for output, so this repeats them. */
  resumeCommand(run: string): string {
    return this.command(['resume', run, ...this.outputWordsOf(run)].join(' '));
  }

  /** A copied store gets no say in a command that the user may paste. */
  outputWordsOf(run: string): string[] {
    return (this.store.vouchedFor && (this.run(run).launch as OutputLaunch | undefined)?.outputWords) || [];
  }

  missing(what: string): SubagentError {
    const name = this.untrusted && basename(this.untrusted);
    const hint = name
      ? ` ${name} is not trusted and was not read; if it names the state folder, pass --config ${name}.`
      : '';
    return invalid(`There is ${what} in ${shortPath(this.folder)}.${hint}`);
  }
}
