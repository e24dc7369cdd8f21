/** Gives the same value for a key for as long as something else keeps that value alive. */
export class WeakCache<Value extends object> {
  private readonly values = new Map<string, WeakRef<Value>>();
  private readonly collected = new FinalizationRegistry<string>(
    (key) => this.values.get(key)?.deref() ?? this.values.delete(key),
  );

  get(key: string, make: () => Value): Value {
    const known = this.values.get(key)?.deref();
    if (known) return known;
    const value = make();
    this.values.set(key, new WeakRef(value));
    this.collected.register(value, key);
    return value;
  }
}
