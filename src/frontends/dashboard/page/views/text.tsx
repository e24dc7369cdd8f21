import { type Signal, useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import { head } from '../../../../util/text.js';
import { count } from '../format.js';

const SHOWN_CHARS = 4000;

/** What a model or a tool wrote. It goes into a text node, and nowhere else. */
export function Text({ text, class: kind }: { text: string; class: string }): VNode {
  const isWhole = useSignal(text.length <= SHOWN_CHARS);
  return (
    <p class={`text ${kind}`}>
      {isWhole.value ? text : `${head(text, SHOWN_CHARS)}… `}
      {!isWhole.value && <ShowAll isWhole={isWhole} what={`${count(text.length)} characters`} />}
    </p>
  );
}

export const ShowAll = ({ isWhole, what }: { isWhole: Signal<boolean>; what: string }): VNode => (
  <button
    type="button"
    onClick={() => {
      isWhole.value = true;
    }}
  >
    Show all {what}
  </button>
);
