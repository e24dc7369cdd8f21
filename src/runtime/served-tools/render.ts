import type { ChildSummary } from '../../contract/child.js';
import { branchIn, type SubagentResult } from '../../contract/result.js';
import { tokensOf } from '../../contract/usage.js';
import { head, oneLine } from '../../util/text.js';

/** How much of its children's output one step may add to a parent's context. */
export const STEP_RESULT_CHARS = 60_000;
const MAX_LISTED_FILES = 20;
/** With less room than this, reports and notices wait for the next step or reply. */
export const MIN_NEWS_CHARS = 1500;
const CLOSING_CHARS = 25;
const NOTE_CHARS = 130;

export interface ChildView extends ChildSummary {
  result: SubagentResult | undefined;
  progress: string;
}

export interface Item {
  tag: string;
  attributes: Record<string, string | number | null | undefined>;
  id: string;
  text: string;
}

export function resultItem(result: SubagentResult, tag = 'subagent-result'): Item {
  const { id, label, stopReason, diagnostic, output, structured, artifacts } = result;
  const files = artifacts.flatMap((artifact) => (artifact.type === 'file' ? artifact.path : []));
  const more = files.length > MAX_LISTED_FILES ? `, and ${files.length - MAX_LISTED_FILES} more` : '';
  const attributes = {
    subagent_id: id,
    label: oneLine(label, 60),
    stop_reason: stopReason,
    diagnostic: diagnostic && oneLine(diagnostic, 300),
    check: result.check && (result.check.passed ? 'passed' : 'failed'),
    branch: branchIn(artifacts),
    note: artifacts.find((artifact) => artifact.type === 'aside')?.note,
    script_notes: result.notes?.length ? oneLine(result.notes.join(' '), 500) : undefined,
    changed: files.length > 0 ? files.slice(0, MAX_LISTED_FILES).join(', ') + more : undefined,
  };
  return { tag, attributes, id, text: structured === null ? output : JSON.stringify(structured) };
}

export function viewItem({ id, label, state, usage, result, progress }: ChildView): Item {
  if (result) return resultItem(result);
  const attributes = { subagent_id: id, label: oneLine(label, 60), state, steps: usage.steps, tokens: tokensOf(usage) };
  return { tag: 'subagent-progress', attributes, id, text: progress };
}

/** Fits the items in `chars`, tags included. Short ones stay whole, and long ones share what is left equally. */
function render(items: readonly Item[], chars: number, offset = 0): string {
  const tags = items.map(openingTag);
  let left = chars - tags.reduce((sum, tag) => sum + tag.length + CLOSING_CHARS, 0);
  let share = left;
  const lengths = items.map(({ text }) => Math.max(0, text.length - offset)).sort((a, b) => a - b);
  for (const [index, length] of lengths.entries()) {
    share = Math.floor(left / (lengths.length - index));
    if (length > share) break;
    left -= length;
    share = length;
  }
  return items.map((item, index) => `${tags[index]}\n${page(item, offset, share)}\n</${item.tag}>`).join('\n');
}

/** Agents limit a tool's result in bytes, and some only after they have quoted it as JSON. */
export const sizeOf = (text: string): number => Buffer.byteLength(JSON.stringify(text)) - 2;

/** Less of a result than this would only cost its reader one more call. */
const USEFUL_CHARS = 2000;

export interface Page {
  text: string;
  count: number;
}

/** The first item, and as many of the next as fit in `chars` if each result gets at least `least`. */
function fitting(items: readonly Item[], chars: number, least: number, offset: number): Item[] {
  let needed = 0;
  return items.filter((item, index) => {
    // The rest of a cut report cannot be fetched later, so it must fit whole. Progress may be left out.
    const share = { 'subagent-report': chars, 'subagent-progress': NOTE_CHARS }[item.tag] ?? least;
    needed += openingTag(item).length + CLOSING_CHARS + Math.min(Math.max(0, item.text.length - offset), share);
    return index === 0 || needed <= chars;
  });
}

/**
 * For a parent whose every step is paid for from its budget: as many items as `limit` has room to name. `chars` is
 * what the budget allows, and may leave them nothing but their headings.
 */
export function renderMost(items: readonly Item[], limit: number, chars: number, offset = 0): Page {
  const shown = fitting(items, limit, NOTE_CHARS, offset);
  return { text: render(shown, Math.min(chars, limit), offset), count: shown.length };
}

/** For a parent in another program, which refuses more than `bytes`: as many items as get a useful share each. */
export function renderWithin(items: readonly Item[], bytes: number, offset = 0): Page {
  for (let chars = bytes; ; ) {
    const shown = fitting(items, chars, USEFUL_CHARS, offset);
    const text = render(shown, chars, offset);
    if (sizeOf(text) <= bytes || chars <= 0) return { text, count: shown.length };
    chars = Math.min(chars - 1, Math.floor((chars * bytes) / sizeOf(text)));
  }
}

function openingTag({ tag, attributes }: Item): string {
  const pairs = Object.entries(attributes).flatMap(([name, value]) =>
    value === undefined || value === null ? [] : ` ${name}=${JSON.stringify(escapeTags(String(value)))}`,
  );
  return `<${tag}${pairs.join('')}>`;
}

function page({ id, tag, text }: Item, offset: number, share: number): string {
  const rest = text.slice(offset);
  if (rest.length <= Math.max(share, NOTE_CHARS)) return escapeTags(rest);
  const shown = head(rest, Math.max(0, share - NOTE_CHARS));
  const end = offset + shown.length;
  const how = tag === 'subagent-report' ? '' : ` Read on with job_output, subagent_ids ["${id}"], offset ${end}.`;
  return `${escapeTags(shown)}\n[Cut at ${end} of ${text.length} characters.${how}]`;
}

/** A child's text cannot close its element, or pose as another child's. */
const escapeTags = (text: string): string => text.replace(/<(\/?subagent-)/gi, '‹$1');
