import { useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { rescueFocus } from '../focus.js';
import { dismissError, fail } from '../state.js';
import { type Answers, asked, type Question } from './dialog.js';

interface ActionProps {
  label: string;
  /** What to ask first. */
  question?: Question | undefined;
  isPrimary?: boolean;
  disabled?: boolean;
  act(answers: Answers): Promise<unknown>;
}

/** A button that changes something on the server. Often the change removes the button. */
export function Action({ label, question, isPrimary, disabled, act }: ActionProps): VNode {
  const button = useRef<HTMLButtonElement>(null);
  const isBusy = useSignal(false);
  useLayoutEffect(() => {
    const element = button.current;
    return () => {
      if (document.activeElement === element) rescueFocus();
    };
  }, []);

  async function press({ detail: clicks }: MouseEvent): Promise<void> {
    // By the second click of a double one, another action may have taken this place.
    if (isBusy.value || clicks > 1) return;
    dismissError();
    if (question) {
      asked.value = { ...question, act };
      return;
    }
    isBusy.value = true;
    await act({}).catch(fail);
    isBusy.value = false;
  }
  return (
    <button
      ref={button}
      type="button"
      class={isPrimary ? 'primary' : undefined}
      disabled={disabled}
      aria-disabled={isBusy.value}
      onClick={press}
    >
      {label}
    </button>
  );
}
