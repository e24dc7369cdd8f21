import type { VNode } from 'preact';
import type { Told } from '../../../../contract/question.js';
import { describeTold } from '../../../../contract/question-text.js';
import { post } from '../client.js';
import { fail, say } from '../state.js';
import { Action } from './action.js';
import type { Answers } from './dialog.js';

const WORDS = {
  runs: {
    label: 'Tell all',
    title: 'Correct this run',
    text: 'Running children get it before their next model call, and queued ones when they start. Those that have ended are not done again.',
  },
  children: {
    label: 'Tell',
    title: 'Correct this child',
    text: 'It gets this before its next model call, or when it starts.',
  },
};

/** As `offshoot tell`. */
export function Tell({ whom, id }: { whom: keyof typeof WORDS; id: string }): VNode {
  const { label, title, text } = WORDS[whom];
  const fields = [{ name: 'message', label: 'Correction', value: '', isText: true }];
  async function act(answers: Answers): Promise<void> {
    const counts = await post<Told>(`${whom}/${id}/tell`, answers);
    (counts.told > 0 && counts.missed === 0 ? say : fail)(describeTold(counts));
  }
  return <Action label={label} question={{ title, text, confirm: 'Send it', fields }} act={act} />;
}
