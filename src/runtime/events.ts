import { messageOf } from '../contract/errors.js';
import type { RuntimeEvents } from '../contract/events.js';
import type { Logger } from '../contract/logger.js';

interface Subscription {
  listener(event: unknown): unknown;
  parent: string | undefined;
}

/** Listeners are the user's code, so one that throws or rejects is logged and changes nothing. */
export class Events {
  private readonly subscriptions = new Map<string, Set<Subscription>>();

  constructor(private readonly log: Logger) {}

  on<Name extends keyof RuntimeEvents>(
    name: Name,
    listener: (event: RuntimeEvents[Name]) => unknown,
    parent?: string,
  ): () => void {
    const all = this.subscriptions.get(name) ?? new Set();
    const subscription = { listener, parent };
    this.subscriptions.set(name, all.add(subscription));
    return () => void all.delete(subscription);
  }

  wants(name: keyof RuntimeEvents): boolean {
    return Boolean(this.subscriptions.get(name)?.size);
  }

  emit<Name extends keyof RuntimeEvents>(name: Name, event: RuntimeEvents[Name]): void {
    const failed = (error: unknown): void => this.log('warn', `A ${name} listener failed: ${messageOf(error)}`);
    for (const { listener, parent } of [...(this.subscriptions.get(name) ?? [])]) {
      if (parent !== undefined && 'parentId' in event && event.parentId !== parent) continue;
      try {
        const returned = listener(event);
        if (returned instanceof Promise) returned.catch(failed);
      } catch (error) {
        failed(error);
      }
    }
  }
}
