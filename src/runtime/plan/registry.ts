import type { Profile } from '../../contract/child.js';
import { invalid, notResumable, SubagentError } from '../../contract/errors.js';
import { unknownName } from '../../contract/parse.js';
import type { SubagentProvider } from '../../contract/provider.js';
import type { Child } from '../child/child.js';
import { providerName } from '../child/status.js';
import type { Events } from '../events.js';

export class Registry {
  version = 0;
  private readonly providers = new Map<string, SubagentProvider>();

  /** `unlisted` is found by its name, but is not among those that people and models choose from. */
  constructor(
    private readonly events: Events,
    private readonly unlisted: SubagentProvider,
  ) {
    this.providers.set(unlisted.name, unlisted);
  }

  get all(): SubagentProvider[] {
    return [...this.providers.values()].filter((provider) => provider !== this.unlisted);
  }

  get(name: string): SubagentProvider {
    const provider = this.providers.get(name);
    if (!provider)
      throw new SubagentError(
        'NO_PROVIDER',
        unknownName(
          'provider',
          name,
          this.all.map((each) => each.name),
        ),
      );
    return provider;
  }

  /** Gives nothing if a child that was loaded from the store names a provider that is not registered. */
  providerOf({ unstored, status }: Child): SubagentProvider | undefined {
    return unstored.providers?.[status.routeIndex] ?? this.providers.get(providerName(status));
  }

  providersOf({ route }: Profile): SubagentProvider[] {
    return route.map(({ provider }) => this.get(provider));
  }

  /**
   * Refuses work that would only end as `error` here, for want of a key or a program. `at` is the child's place in its
   * route. One that `mayFallBack` needs only one of the providers from there on.
   */
  requireUsable({ route }: Profile, at: number, mayFallBack: boolean): void {
    const end = route.findIndex(({ escalation }, place) => place > at && (escalation || !mayFallBack));
    const lacks = route
      .slice(at, end < 0 ? undefined : end)
      .map(({ provider, plan }) => this.providers.get(provider)?.lacks?.(plan));
    if (lacks.length > 0 && lacks.every(Boolean)) throw notResumable(`${lacks[0]} The run is left as it was.`);
  }

  register(provider: SubagentProvider): () => void {
    const { name, start, capabilities, concurrency = 1 } = provider;
    if (!name || typeof name !== 'string' || typeof start !== 'function' || !capabilities) {
      throw invalid('A provider needs a name, capabilities and a start function.');
    }
    if (!Number.isInteger(concurrency) || concurrency < 1) throw invalid(`${name}: concurrency must be 1 or more.`);
    if (this.providers.has(name)) {
      throw new SubagentError('DUPLICATE_PROVIDER', `A provider named "${name}" is already registered.`);
    }
    this.providers.set(name, provider);
    this.changed('subagent/provider-added', name);
    return () => {
      if (this.providers.get(name) !== provider) return;
      this.providers.delete(name);
      this.changed('subagent/provider-removed', name);
    };
  }

  private changed(event: 'subagent/provider-added' | 'subagent/provider-removed', name: string): void {
    this.version++;
    this.events.emit(event, { name });
  }
}
