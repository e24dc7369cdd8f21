import { useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import { count } from '../format.js';
import { ShowAll, Text } from './text.js';

const SHOWN_ITEMS = 100;
/** Deeper than this, the indents would leave no room for the text. */
const MAX_DEPTH = 6;

/** A JSON value for people: fields under their names, lists numbered, and text with its own lines. */
export function Value({ value, depth = 0 }: { value: unknown; depth?: number }): VNode {
  const isWhole = useSignal(false);
  if (typeof value === 'string') return <Text class="" text={value} />;
  const entries = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  if (entries.length === 0 || depth === MAX_DEPTH) return <Text class="literal" text={JSON.stringify(value)} />;
  const shown = isWhole.value ? entries : entries.slice(0, SHOWN_ITEMS);
  const isList = Array.isArray(value);
  return (
    <dl class="value">
      {shown.map(([name, item], place) => (
        <div key={name} class={!isList && typeof item === 'object' && item !== null ? 'nested' : undefined}>
          <dt>{isList ? `${place + 1}.` : name}</dt>
          <dd>
            <Value value={item} depth={depth + 1} />
          </dd>
        </div>
      ))}
      {shown.length < entries.length && <ShowAll isWhole={isWhole} what={count(entries.length)} />}
    </dl>
  );
}
