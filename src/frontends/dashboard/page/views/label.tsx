import type { VNode } from 'preact';

const ENDS_IN_PATH = /[\\/]\S*$/;

/** On one line. If it is too long, it loses its end, or its start if it is a path, since paths differ at their ends. */
export const Label = ({ text }: { text: string }): VNode => (
  <span class={ENDS_IN_PATH.test(text.slice(-400)) ? 'clip path' : 'clip'} title={text}>
    <bdi>{text}</bdi>
  </span>
);
