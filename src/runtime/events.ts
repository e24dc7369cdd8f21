import { EventEmitter } from 'node:events';
import type { RuntimeEvents } from '../contract/events.js';
import { messageOf } from '../util/errors.js';
import type { Logger } from '../util/logger.js';

/** Listeners are the user's code, so one that throws or rejects is logged and changes nothing. */
export class Events {
  private readonly emitter = new EventEmitter().setMaxListeners(0);

  constructor(private readonly log: Logger) {}

  on<Name extends keyof RuntimeEvents>(
    name: Name,
    listener: (event: RuntimeEvents[Name]) => unknown,
    parent?: string,
  ): () => void {
    const guarded = async (event: RuntimeEvents[Name]): Promise<void> => {
      try {
        if (parent === undefined || !('parentId' in event) || event.parentId === parent) await listener(event);
      } catch (error) {
        this.log('warn', `A ${name} listener failed: ${messageOf(error)}`);
      }
    };
    this.emitter.on(name, guarded);
    return () => void this.emitter.off(name, guarded);
  }

  wants(name: keyof RuntimeEvents): boolean {
    return this.emitter.listenerCount(name) > 0;
  }

  emit<Name extends keyof RuntimeEvents>(name: Name, event: RuntimeEvents[Name]): void {
    this.emitter.emit(name, event);
  }
}
