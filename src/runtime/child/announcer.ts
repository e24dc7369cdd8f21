import type { Login } from '../../contract/backend.js';
import type { Question } from '../../contract/question.js';
import type { SubagentResult } from '../../contract/result.js';
import type { Logger } from '../../util/logger.js';
import type { Events } from '../events.js';
import type { Child } from './child.js';
import { suspendedResult } from './results.js';

/** Emits the events of a child's turn, each only once what it tells of is stored. */
export class Announcer {
  constructor(
    private readonly events: Events,
    private readonly log: Logger,
  ) {}

  start({ stored, ref }: Child): void {
    this.log('debug', 'A turn started', ref);
    void stored.then(() => this.events.emit('subagent/start', ref));
  }

  login({ stored, ref }: Child, login: Login): void {
    void stored.then(() => this.events.emit('subagent/login', { ...ref, login }));
  }

  question({ stored, ref }: Child, question: Question): void {
    void stored.then((isStored) => isStored && this.events.emit('subagent/question', { ...ref, question }));
  }

  logged({ ref }: Child, text: string): void {
    this.events.emit('subagent/log', { ...ref, text });
  }

  end(child: Child, result: SubagentResult): void {
    const { stored, ref } = child;
    this.log('info', 'A turn ended', { stopReason: result.stopReason, diagnostic: result.diagnostic, ...ref });
    void stored.then((isStored) =>
      this.events.emit('subagent/end', { result: isStored ? result : suspendedResult(child), ...ref }),
    );
  }
}
