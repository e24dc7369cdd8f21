import { SubagentError } from '../../contract/errors.js';
import { charsFor } from '../../contract/estimate.js';
import type { Mail } from '../../contract/log.js';
import { type InputBlock, textBlocks } from '../../contract/message.js';
import type { SubagentResult } from '../../contract/result.js';
import { oneLine } from '../../contract/text.js';
import { type Item, MIN_NEWS_CHARS, renderMost, resultItem, STEP_RESULT_CHARS } from '../../delegation/render.js';
import { NOTHING, worstCase } from '../../scheduler/ledger.js';
import type { Child } from './child.js';
import type { Life } from './status.js';

/** What a parent keeps back for the step in which it sums up: its answer, and a line on each child. */
const SUMMARY_TOKENS = 500;
const TOKENS_PER_CHILD = 80;

export type News = Exclude<Mail, { kind: 'message' }>;

export const noticeId = (childId: string, turn: number): string => `${childId}#${turn}`;

export const hasMail = ({ inbox, delivered }: Life, id: string): boolean =>
  delivered.has(id) || inbox.some((mail) => mail.id === id);

/** Mail that was posted before, by a call that is being replayed or a command that is being repeated, is dropped. */
export function post(child: Child, mail: Mail): void {
  if (child.life.state === 'ended' || hasMail(child.life, mail.id)) return;
  child.record({ type: 'mail', mail });
  wakeIfIdle(child);
}

export function send(child: Child, id: string, content: InputBlock[]): void {
  const { life } = child;
  if (life.delivered.has(id)) return;
  if (life.descriptor.mode !== 'continuable') {
    throw new SubagentError('NOT_RESUMABLE', `${child.id} is a one-shot child; only a continuable one takes messages.`);
  }
  if (life.state === 'ended' || life.stop?.kind === 'kill') {
    throw new SubagentError('NOT_RESUMABLE', `${child.id} was killed, and takes no more messages.`);
  }
  if (life.descriptor.remote && !child.loan) {
    throw new SubagentError(
      'NOT_RESUMABLE',
      `${child.id} was started on a worker, and takes messages only while its task runs there.`,
    );
  }
  if (!life.descriptor.remote)
    child.providers ??= life.descriptor.profile.route.map(({ provider }) => child.supervisor.registry.get(provider));
  if (content.some(({ type }) => type === 'image')) {
    const { model, effort, persona, outputSchema, policy } = life.descriptor.profile;
    child.providers?.[life.routeIndex]?.prepareContinuable?.({
      model,
      effort,
      persona,
      outputSchema,
      policy,
      hasImages: true,
    });
  }
  post(child, { kind: 'message', id, content });
}

/** Tells a parent that its child has settled. A call that waits in the foreground gets the result by itself. */
export function notifyParent(child: Child): void {
  const { parent, id, life } = child;
  if (!parent) return;
  const mayMissIt = parent.descriptor.mode === 'client' || parent.plan.outside;
  if (life.descriptor.mode === 'foreground' && !mayMissIt) return;
  // An interrupt ends a foreground child too, whose notice must not start the parent again.
  const spared = life.descriptor.mode === 'foreground' ? undefined : 'interrupt';
  const wakes = [...child.ancestors()].every(({ life: { stop } }) => !stop || stop.kind === spared);
  post(parent, { kind: 'notice', id: noticeId(id, life.turn), from: id, turn: life.turn, wakes });
}

/** A message or a `wakeup` report wakes a child at once. Notices wait until all that it owns have settled. */
export function isWoken({ life, openBelow }: Child): boolean {
  return life.inbox.some((mail) =>
    mail.kind === 'message' ? !life.held : mail.wakes && (mail.kind === 'report' || openBelow === 0),
  );
}

/** Opens a continuable child's next turn, if there is mail to wake it. */
export function wakeIfIdle(child: Child): void {
  const { mode, remote } = child.descriptor;
  if (child.life.state !== 'idle' || mode !== 'continuable' || remote || !isWoken(child)) return;
  const message = nextMessage(child.life);
  if (!message && child.supervisor.config.editor) return;
  deliver(child, message);
  child.supervisor.activate(child);
}

export function nextMessage({ inbox, held }: Life): Extract<Mail, { kind: 'message' }> | undefined {
  return held ? undefined : inbox.find((mail) => mail.kind === 'message');
}

/** Tells the model of as many reports and notices as fit in this step, and then a message, as one input. */
export function deliver(child: Child, message?: Extract<Mail, { kind: 'message' }>): InputBlock[] | undefined {
  const news = newsFor(child);
  if (news.length === 0 && !message) return undefined;
  const items = news.map((mail) => newsItem(child, mail));
  const { text, count } = renderMost(items, STEP_RESULT_CHARS - child.life.heardChars, resultChars(child));
  const content = [...(text ? textBlocks(text) : []), ...(message?.content ?? [])];
  const mailIds = [...news.slice(0, count), ...(message ? [message] : [])].map(({ id }) => id);
  child.record({ type: 'input', content, mailIds });
  return child.life.input;
}

/** Delivers the news to a step that is made anyway, unless results have filled it. A report waits to come whole. */
export function joinStep(child: Child): InputBlock[] | undefined {
  const { heardChars, inbox } = child.life;
  const first = inbox.find(({ kind }) => kind !== 'message');
  const needed = MIN_NEWS_CHARS + (first?.kind === 'report' ? first.text.length : 0);
  return heardChars > 0 && heardChars + needed > STEP_RESULT_CHARS ? undefined : deliver(child);
}

/** Takes out of the inbox the mail that the model has had by another way. */
export function collect(child: Child, ids: ReadonlySet<string> | undefined): void {
  const mailIds = ids?.size ? child.life.inbox.flatMap(({ id }) => (ids.has(id) ? id : [])) : [];
  if (mailIds.length > 0) child.record({ type: 'collected', mailIds });
}

export const newsFor = (child: Child): News[] => child.life.inbox.filter((mail) => mail.kind !== 'message');

export function newsItem({ supervisor }: Child, mail: News): Item {
  const { life } = supervisor.trees.get(mail.from) as Child;
  if (mail.kind === 'notice') return resultItem(life.results[mail.turn - 1] as SubagentResult, 'subagent-settled');
  const attributes = { subagent_id: mail.from, label: oneLine(life.descriptor.label, 60) };
  return { tag: 'subagent-report', attributes, id: mail.from, text: mail.text };
}

/** How much of its children's output a parent can be shown, and still pay for its next step. */
export function resultChars(child: Child): number {
  const room = child.account.room(child.plan.price) - child.life.contextTokens - SUMMARY_TOKENS;
  return Math.max(0, Math.min(STEP_RESULT_CHARS, charsFor(room)));
}

/** While a parent owns running children, they cannot spend what its next step will need. */
export function keepBack(child: Child): void {
  const { account, life, plan, openBelow, activation } = child;
  const inputTokens = life.contextTokens + TOKENS_PER_CHILD * openBelow;
  account.keepBack(activation && openBelow > 0 ? worstCase(inputTokens, SUMMARY_TOKENS, plan.price) : NOTHING);
}
