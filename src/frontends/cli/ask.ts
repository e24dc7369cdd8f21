import { openSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { ReadStream } from 'node:tty';
import { unlessAborted } from '../../util/abort.js';
import { attempt } from '../../util/errors.js';
import { terminalSafe } from './output/text.js';

const DROP_MS = 50;

/** The lines that are typed at the terminal. */
export class Keyboard {
  private readonly lines: AsyncIterator<string>;

  private constructor(private readonly device: ReadStream) {
    this.lines = createInterface({ input: device })[Symbol.asyncIterator]();
  }

  /** Gives nothing if there is nobody to ask. It does not use standard input, which may be carrying the tasks. */
  static open(): Keyboard | undefined {
    const device = process.platform === 'win32' ? '\\\\.\\CONIN$' : '/dev/tty';
    return process.stderr.isTTY ? attempt(() => new Keyboard(new ReadStream(openSync(device, 'r')))) : undefined;
  }

  /** Drops what was typed before there was a question, so that it answers none. */
  static async dropTyped(): Promise<void> {
    const keyboard = Keyboard.open();
    if (!keyboard) return;
    await setTimeout(DROP_MS);
    keyboard.close();
  }

  /** Gives nothing at the end of input, or once `signal` aborts. */
  async ask(prompt: string, signal?: AbortSignal): Promise<string | undefined> {
    process.stderr.write(terminalSafe(prompt));
    return (await unlessAborted(this.lines.next(), signal))?.value?.trim();
  }

  close(): void {
    this.device.destroy();
  }
}

/** Asks at the terminal, where anything but yes is no. With nobody to ask, it gives `undefined`. */
export async function ask(question: string): Promise<boolean | undefined> {
  const keyboard = Keyboard.open();
  const answer = await keyboard?.ask(`${question} [y/N] `);
  keyboard?.close();
  return keyboard && /^y(es)?$/i.test(answer ?? '');
}
