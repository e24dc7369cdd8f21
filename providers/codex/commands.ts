import { quote } from '../external/failures.js';
import type { Notification } from './protocol.js';

/** The start of a command's output, as the model is shown it: in plain text, or as JSON from a script. */
const SHOWN = /(?:Output:\n|"output":")(bwrap: [^\n"\\]+)/;

/** Tells whether Codex's sandbox can start commands at all. Codex itself completes the turn either way. */
export class Commands {
  hasRunAny = false;
  private said: string | undefined;

  /** Present if the sandbox has failed every command so far. */
  get fault(): string | undefined {
    if (this.hasRunAny || !this.said) return undefined;
    return `Codex's sandbox could not run a command (${quote(this.said)}); check that user namespaces are allowed, and that no rule hides Codex's own program.`;
  }

  receive({ method, params }: Notification): void {
    if (method === 'item/completed' && params.item.type === 'commandExecution') {
      const { status, aggregatedOutput: output } = params.item;
      if (status !== 'completed' && output?.startsWith('bwrap: ')) this.said = output;
      else this.hasRunAny = true;
    }
    // A command that Codex takes to have been denied gets no item of its own.
    if (method === 'rawResponseItem/completed' && !this.hasRunAny) {
      const { output = '' } = params.item;
      const shown = typeof output === 'string' ? output : output.map(({ text }) => text).join('\n');
      this.said ??= SHOWN.exec(shown)?.[1];
    }
  }
}
