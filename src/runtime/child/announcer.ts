import type { SubagentResult } from '../../contract/result.js';
import type { Child } from './child.js';
import { suspendedResult } from './results.js';

// Nothing is announced before it is stored.

export function announceStart({ supervisor, stored, ref }: Child): void {
  supervisor.log('debug', 'A turn started', ref);
  void stored.then(() => supervisor.events.emit('subagent/start', ref));
}

export function announceEnd(child: Child, result: SubagentResult): void {
  const { supervisor, stored, ref } = child;
  supervisor.log('info', 'A turn ended', { ...ref, stopReason: result.stopReason, diagnostic: result.diagnostic });
  void stored.then((isStored) =>
    supervisor.events.emit('subagent/end', { ...ref, result: isStored ? result : suspendedResult(child) }),
  );
}
