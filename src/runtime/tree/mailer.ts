import { notResumable } from '../../contract/errors.js';
import type { Mail } from '../../contract/log.js';
import type { InputBlock } from '../../contract/message.js';
import { mediaIn } from '../../contract/provider.js';
import type { Child } from '../child/child.js';
import { deliver, hasMail, isWoken, nextMessage, noticeOf } from '../child/inbox.js';
import { draftOf } from '../plan/profiles.js';
import type { Registry } from '../plan/registry.js';
import type { Lifecycle } from './lifecycle.js';

/** What starts an idle child's next turn: reports and notices too, or only a message. */
export type WakePolicy = 'any-mail' | 'messages';

/** Puts mail in children's inboxes, and wakes those that are idle. */
export class Mailer {
  constructor(
    private readonly lifecycle: Lifecycle,
    private readonly registry: Registry,
    private readonly wakePolicy: WakePolicy,
  ) {}

  /** Mail that was posted before, by a call that is being replayed or a command that is being repeated, is dropped. */
  post(child: Child, mail: Mail): void {
    if (child.status.state === 'ended' || hasMail(child, mail.id)) return;
    child.record({ type: 'mail', mail });
    this.wakeIfIdle(child);
  }

  /** Posts a message, or throws if the child could never answer it. */
  send(child: Child, id: string, content: InputBlock[]): void {
    const { status, descriptor, unstored } = child;
    const refusal = (why: string): Error => notResumable(`${child.id} ${why}`);
    if (status.delivered.has(id)) return;
    if (descriptor.mode !== 'continuable') throw refusal('is a one-shot child; only a continuable one takes messages.');
    if (status.state === 'ended' || status.stop?.kind === 'kill')
      throw refusal('was killed, and takes no more messages.');
    if (this.lifecycle.runsHere(child)) unstored.providers ??= this.registry.providersOf(descriptor.profile);
    else if (!child.runner)
      throw refusal('was started on a worker, and takes messages only while its task runs there.');
    if (content.some(({ type }) => type !== 'text'))
      unstored.providers?.[status.routeIndex]?.prepareContinuable?.({
        ...draftOf(descriptor.profile),
        ...mediaIn(content),
      });
    this.post(child, { kind: 'message', id, content });
  }

  /** Tells a parent that its child has settled. A call that waits in the foreground gets the result by itself. */
  notifyParent(child: Child): void {
    const { parent, descriptor } = child;
    if (!parent || descriptor.role || descriptor.isGathered) return;
    const mayMissIt = parent.kind.name === 'client' || parent.plan.outside;
    if (descriptor.mode === 'foreground' && !mayMissIt) return;
    // An interrupt ends a foreground child too, and that child's notice must not start the parent again.
    const spared = descriptor.mode === 'foreground' ? undefined : 'interrupt';
    const wakes = [...child.ancestors()].every(({ status: { stop } }) => !stop || stop.kind === spared);
    this.post(parent, noticeOf(child, wakes));
  }

  wakeIfIdle(child: Child): void {
    const isIdle = child.status.state === 'idle' && child.descriptor.mode === 'continuable';
    if (!isIdle || !this.lifecycle.runsHere(child) || !isWoken(child)) return;
    const message = nextMessage(child);
    if (!message && this.wakePolicy === 'messages') return;
    deliver(child, message);
    this.lifecycle.activate(child);
  }
}
