import { signal, useSignal } from '@preact/signals';
import type { TargetedEvent, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { messageOf } from '../../../../util/errors.js';
import { rescueFocus } from '../focus.js';

export interface Question {
  title: string;
  text: string;
  /** The button that goes ahead. */
  confirm: string;
  /** With none, it asks about something that cannot be undone, and the focus starts on Cancel. */
  fields?: { name: string; label: string; value: string; placeholder?: string; isText?: boolean }[];
}

/** By the fields' names. One that was left empty is absent. */
export type Answers = Record<string, string | undefined>;

type Asked = Question & { act(answers: Answers): Promise<unknown> };

export const asked = signal<Asked | undefined>(undefined);

/** It stays open if the action is refused, so that what was typed can be corrected. */
export function Dialog({ title, text, confirm, fields, act }: Asked): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const problem = useSignal('');
  const isBusy = useSignal(false);
  useLayoutEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector('input')?.select();
  }, []);

  async function submit(event: TargetedEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    if (isBusy.value) return;
    isBusy.value = true;
    const typed = [...new FormData(event.currentTarget)].map(([name, value]) => [name, `${value}`.trim() || undefined]);
    try {
      await act(Object.fromEntries(typed));
      dialog.current?.close();
    } catch (error) {
      problem.value = messageOf(error);
    }
    isBusy.value = false;
  }

  function onClose(): void {
    asked.value = undefined;
    rescueFocus();
  }

  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose} onClickCapture={ignoreRepeat} onKeyDown={ignoreRepeat}>
      <form onSubmit={submit}>
        <h2>{title}</h2>
        <p class="muted">{text}</p>
        {fields?.map(({ name, label, value, placeholder, isText }) => {
          const box = { id: `field-${name}`, name, defaultValue: value, placeholder };
          return (
            <label key={name} for={box.id} class={isText ? 'wide' : undefined}>
              {label}
              {isText ? <textarea {...box} rows={3} required /> : <input {...box} autocomplete="off" />}
            </label>
          );
        })}
        <p class="diagnostic" data-status="error" role="alert" hidden={!problem.value}>
          {problem.value}
        </p>
        <footer>
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class={fields ? 'primary' : 'danger'} aria-disabled={isBusy.value}>
            {confirm}
          </button>
        </footer>
      </form>
    </dialog>
  );
}

/** The second half of a double click, or an Enter that is held down, was meant for the button that opened the dialog. */
function ignoreRepeat(event: MouseEvent | KeyboardEvent): void {
  if (!(event instanceof MouseEvent ? event.detail > 1 : event.repeat && event.key === 'Enter')) return;
  event.preventDefault();
  event.stopPropagation();
}
