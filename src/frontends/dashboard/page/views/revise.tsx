import type { VNode } from 'preact';
import { go } from '../address.js';
import { post } from '../client.js';
import { draftOf, saveDraft } from '../drafts.js';
import { say, show } from '../state.js';
import { Action } from './action.js';

/** As `offshoot revise`. It stays in view below a long diff. */
export function Revise({ id }: { id: string }): VNode {
  const text = draftOf(id);
  async function act(): Promise<void> {
    const revised = await post<{ id: string; run: string }>(`children/${id}/revise`, { message: text.trim() });
    saveDraft(id, { text: '' });
    if (revised.id === id) return show({ tab: undefined });
    go({ run: revised.run, child: revised.id });
    say('Its answer was reused, so the task that gave it carries on.');
  }
  return (
    <div class="revise">
      <textarea
        rows={2}
        aria-label="What to change"
        placeholder="What should it change? It goes on with its history and its check."
        value={text}
        onInput={({ currentTarget }) => saveDraft(id, { text: currentTarget.value })}
      />
      <Action label="Revise" isPrimary disabled={!text.trim()} act={act} />
    </div>
  );
}
