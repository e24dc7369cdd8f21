// Unsent messages, by the id of their run, of the task to revise, or of their question. They last as long as the tab.
import { effect, signal } from '@preact/signals';
import { attempt } from '../../../util/errors.js';

export interface Draft {
  text: string;
  /** Fixed at the first keystroke, so that looking at another child does not redirect it. */
  to?: string;
}

export const drafts = signal<Record<string, Draft | undefined>>({});

export const draftOf = (id: string): string => drafts.value[id]?.text ?? '';

export function saveDraft(run: string, draft: Draft): void {
  drafts.value = { ...drafts.value, [run]: draft.text ? draft : undefined };
}

export const exportDrafts = (): string => JSON.stringify(drafts.value);

export function importDrafts(json: string | null): void {
  const given = Object.entries<Partial<Draft> | null>(attempt(() => JSON.parse(json ?? '')) ?? {});
  for (const [run, draft] of given) if (typeof draft?.text === 'string') saveDraft(run, { ...draft, text: draft.text });
}

importDrafts(sessionStorage.getItem('drafts'));
// A draft that is too large to store is still kept in the page.
effect(() => attempt(() => sessionStorage.setItem('drafts', exportDrafts())));
