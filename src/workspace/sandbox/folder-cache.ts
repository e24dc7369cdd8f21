import { changesTold, onFolderChange } from './notifications.js';

const IDLE_MS = 60_000;

/** What was made of a folder and all below it, which is kept until any of them changes. */
export class CachedFolder<Value> {
  private value: Value | undefined;
  private isCurrent = false;
  private context = '';
  private children = new Map<string, CachedFolder<Value>>();
  private unwatch: (() => void) | undefined;

  constructor(
    readonly path: string,
    private readonly parent?: CachedFolder<Value>,
  ) {}

  /** `context` is all that the value depends on from outside. `make` gets at subfolders through its argument. */
  async get(context: string, make: (child: (path: string) => CachedFolder<Value>) => Promise<Value>): Promise<Value> {
    if (this.value && this.isCurrent && this.context === context) return this.value;
    const { children: earlier, unwatch } = this;
    this.value = undefined;
    this.isCurrent = true;
    this.context = context;
    this.children = new Map();
    // The new watch begins before the folder is read, and before the old one ends, so no change falls between.
    this.unwatch = onFolderChange(this.path, () => this.invalidate());
    if (!this.unwatch) this.invalidate();
    unwatch?.();
    try {
      this.value = await make((path) => {
        const child = earlier.get(path) ?? new CachedFolder(path, this);
        earlier.delete(path);
        this.children.set(path, child);
        return child;
      });
      return this.value;
    } finally {
      for (const gone of earlier.values()) gone.close();
    }
  }

  invalidate(): void {
    this.isCurrent = false;
    this.parent?.invalidate();
  }

  close(): void {
    this.unwatch?.();
    for (const child of this.children.values()) child.close();
  }
}

/** Top folders by a key of the caller's. One that is not used for a while is forgotten. */
export class FolderCache<Value> {
  private readonly tops = new Map<
    string,
    { folder: CachedFolder<Value>; last: Promise<unknown>; idle?: NodeJS.Timeout }
  >();

  /** The uses of one top take turns, and each sees every change that came before its call. */
  use(key: string, path: string, use: (folder: CachedFolder<Value>) => Promise<Value>): Promise<Value> {
    const top = this.tops.get(key) ?? { folder: new CachedFolder<Value>(path), last: Promise.resolve() };
    this.tops.set(key, top);
    clearTimeout(top.idle);
    const result = Promise.all([top.last, changesTold()]).then(() => use(top.folder));
    const forget = (): void => {
      this.tops.delete(key);
      top.folder.close();
    };
    const last = result
      .catch(() => {})
      .then(() => {
        if (top.last === last) top.idle = setTimeout(forget, IDLE_MS).unref();
      });
    top.last = last;
    return result;
  }
}
