// How mail leaves a child's inbox. `tree/mailer.ts` puts it there.
import type { Mail } from '../../contract/log.js';
import { type InputBlock, textBlocks } from '../../contract/message.js';
import type { SubagentResult } from '../../contract/result.js';
import { oneLine } from '../../util/text.js';
import { type Item, MIN_NEWS_CHARS, renderMost, resultItem, STEP_RESULT_CHARS } from '../served-tools/render.js';
import { resultChars } from './budget.js';
import type { Child } from './child.js';

/** Mail from a child's own children: a report, or the notice of a result. */
export type News = Exclude<Mail, { kind: 'message' }>;
type MessageMail = Extract<Mail, { kind: 'message' }>;

export function noticeOf({ id, status: { turn } }: Child, wakes: boolean): News {
  return { kind: 'notice', id: `${id}#${turn}`, from: id, turn, wakes };
}

export const hasMail = ({ status }: Child, id: string): boolean =>
  status.delivered.has(id) || status.inbox.some((mail) => mail.id === id);

export const newsFor = ({ status }: Child): News[] => status.inbox.filter((mail) => mail.kind !== 'message');

export const nextMessage = ({ status }: Child): MessageMail | undefined =>
  status.messagesPaused ? undefined : status.inbox.find((mail) => mail.kind === 'message');

/** A message or a `wakeup` report wakes a child at once. A notice wakes it only when all its descendants have settled. */
export function isWoken({ status, openBelow }: Child): boolean {
  return status.inbox.some((mail) =>
    mail.kind === 'message' ? !status.messagesPaused : mail.wakes && (mail.kind === 'report' || openBelow === 0),
  );
}

/** Tells the model of as many reports and notices as fit in this step, and then a message, as one input. */
export function deliver(child: Child, message?: MessageMail): InputBlock[] | undefined {
  const news = newsFor(child);
  if (news.length === 0 && !message) return undefined;
  const items = news.map((mail) => newsItem(child, mail));
  const { text, count } = renderMost(items, STEP_RESULT_CHARS - child.status.shownResultChars, resultChars(child));
  const content = [...(text ? textBlocks(text) : []), ...(message?.content ?? [])];
  const mailIds = [...news.slice(0, count), ...(message ? [message] : [])].map(({ id }) => id);
  child.record({ type: 'input', content, mailIds });
  return child.status.input;
}

/** Adds the news to a step that is about to be made, unless results have left too little room for the first of it. */
export function deliverWithStep(child: Child): InputBlock[] | undefined {
  const { shownResultChars } = child.status;
  const [first] = newsFor(child);
  const needed = MIN_NEWS_CHARS + (first?.kind === 'report' ? first.text.length : 0);
  return shownResultChars > 0 && shownResultChars + needed > STEP_RESULT_CHARS ? undefined : deliver(child);
}

export function collect(child: Child, ids: ReadonlySet<string> | undefined): void {
  const mailIds = ids?.size ? child.status.inbox.flatMap(({ id }) => (ids.has(id) ? id : [])) : [];
  if (mailIds.length > 0) child.record({ type: 'collected', mailIds });
}

export function newsItem({ tree }: Child, mail: News): Item {
  const { status } = tree.members.get(mail.from) as Child;
  if (mail.kind === 'notice') return resultItem(status.results[mail.turn - 1] as SubagentResult, 'subagent-settled');
  const attributes = { subagent_id: mail.from, label: oneLine(status.descriptor.label, 60) };
  return { tag: 'subagent-report', attributes, id: mail.from, text: mail.text };
}
