const MAX_CHARS = 64 * 1024;

/** Joins the texts that come in one turn of the event loop, since each write is a system call. */
export class Gathered {
  private text = '';
  private written: Promise<void> | undefined;

  /** `write` must not reject. */
  constructor(private readonly write: (text: string) => Promise<void>) {}

  /** It waits while the reader is behind. */
  async add(text: string): Promise<void> {
    if (this.text === '') setImmediate(() => void this.flush());
    this.text += text;
    await (this.text.length < MAX_CHARS ? this.written : this.flush());
  }

  async flush(): Promise<void> {
    const { text } = this;
    this.text = '';
    if (text) this.written = this.write(text);
    await this.written;
  }
}
