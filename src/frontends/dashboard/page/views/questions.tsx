import { useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import type { Answer, Question } from '../../../../contract/question.js';
import { argumentsText } from '../../../../contract/question-text.js';
import { MAX_QUESTIONS } from '../../api.js';
import { post } from '../client.js';
import { draftOf, saveDraft } from '../drafts.js';
import { counted } from '../format.js';
import { isLive, say } from '../state.js';
import { Action } from './action.js';
import { ChildLink } from './child-link.js';

/** What the run's children wait for a person to answer or allow. */
export function Questions({ questions }: { questions: Question[] }): VNode | null {
  if (questions.length === 0) return null;
  return (
    <section class="questions" aria-label="Questions">
      <h2>
        {questions.length === MAX_QUESTIONS && 'The oldest '}
        {counted(questions.length, 'question')} for you
      </h2>
      {questions.map((question) => (
        <Asked key={question.id} question={question} />
      ))}
    </section>
  );
}

function Asked({ question }: { question: Question }): VNode {
  const typed = draftOf(question.id);
  const always = useSignal(false);
  const [first = '', ...others] = question.children;
  const text = typed.trim();
  const isCall = 'tool' in question;
  async function settle(answer: Answer): Promise<void> {
    await post(`questions/${question.id}/answer`, { answer });
    saveDraft(question.id, { text: '' });
    if (!isLive.value) say('That is stored. The run goes on once it is resumed.');
  }
  const refuse = (): Promise<void> =>
    settle({ allow: false, reason: text || undefined, always: always.value || undefined });
  return (
    <article class="banner" data-status="awaiting">
      <p>
        <ChildLink id={first} />
        {others.length > 0 && ` and ${counted(others.length, 'other')}`}{' '}
        {isCall ? (
          <>
            wants to call <b>{question.tool}</b>
          </>
        ) : others.length > 0 ? (
          'ask'
        ) : (
          'asks'
        )}
        :
      </p>
      {/* A person decides by this, so none of it is cut. */}
      <p class={isCall ? 'text printed' : 'text'}>{isCall ? argumentsText(question.arguments) : question.text}</p>
      <div class="actions">
        <textarea
          rows={1}
          aria-label={isCall ? 'Reason' : 'Your answer'}
          placeholder={isCall ? 'A reason, if you deny it' : 'Your answer'}
          value={typed}
          onInput={({ currentTarget }) => saveDraft(question.id, { text: currentTarget.value })}
        />
        {isCall && (
          <label title={`Decide so on every call of ${question.tool}, for the rest of the run`}>
            <input
              type="checkbox"
              checked={always.value}
              onChange={({ currentTarget }) => {
                always.value = currentTarget.checked;
              }}
            />{' '}
            Always
          </label>
        )}
        <Action label={isCall ? 'Deny' : 'Decline'} act={refuse} />
        {isCall ? (
          <Action
            label="Allow"
            isPrimary
            disabled={text !== ''}
            act={() => settle({ allow: true, always: always.value || undefined })}
          />
        ) : (
          <Action label="Answer" isPrimary disabled={!text} act={() => settle(text)} />
        )}
      </div>
    </article>
  );
}
