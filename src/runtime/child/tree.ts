/** A top-level task and its descendants, which are loaded and unloaded together. */
export class Tree<Member> {
  /** By id, parents first. */
  readonly members = new Map<string, Member>();
  private holds = 0;
  private releases = 0;

  constructor(
    private readonly store: { flushed(): Promise<boolean> },
    private readonly unload: (tree: Tree<Member>) => void,
  ) {}

  hold(): void {
    this.holds++;
  }

  /** A tree that nobody holds leaves memory, but only once the store has all of it. */
  release(): void {
    if (--this.holds > 0) return;
    const release = ++this.releases;
    void Promise.resolve()
      .then(() => this.store.flushed())
      .then(() => this.holds === 0 && this.releases === release && this.unload(this));
  }
}
