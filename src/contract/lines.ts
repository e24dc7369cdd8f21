/** Cuts text into lines, and holds at most `limit` characters of one. */
export class LineSplitter {
  private partial = '';
  private length = 0;

  constructor(
    private readonly limit: number,
    /** A line that passed the limit is given as its first characters, with `isCut` set. */
    private readonly onLine: (line: string, isCut: boolean) => void,
  ) {}

  push(text: string): void {
    for (const [index, piece] of text.split('\n').entries()) {
      if (index > 0) this.flush();
      this.partial += piece.slice(0, Math.max(0, this.limit - this.length));
      this.length += piece.length;
    }
  }

  flush(): void {
    const { partial, length } = this;
    this.partial = '';
    this.length = 0;
    if (length > 0) this.onLine(partial, length > this.limit);
  }
}
