import { styleText } from 'node:util';
import type { SubagentStopReason } from '../../../contract/result.js';
import { tokensOf, type Usage } from '../../../contract/usage.js';
import { terminalSafe } from '../../../util/terminal-safe.js';

export type Style = Parameters<typeof styleText>[0];
export type Paint = (style: Style, text: string) => string;

/** Colours only a terminal that wants colour. */
export const painterFor = (stream: NodeJS.WriteStream): Paint =>
  stream.isTTY && stream.hasColors()
    ? (style, text) => styleText(style, text, { validateStream: false })
    : (_style, text) => text;

export function oneLine(text: string, width = 200): string {
  const characters = [
    ...terminalSafe(text.slice(0, 8 * width))
      .replace(/\s+/g, ' ')
      .trim(),
  ];
  return characters.length > width ? `${characters.slice(0, width - 1).join('')}…` : characters.join('');
}

export const indent = (text: string): string => text.replace(/^(?=.)/gm, '  ');

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export function compact(count: number): string {
  if (count < 1000) return String(count);
  return count < 999_950 ? `${(count / 1e3).toFixed(1)}k` : `${(count / 1e6).toFixed(1)}M`;
}

export const dollars = (cost: number): string => `$${cost.toFixed(cost < 0.1 ? 4 : 2)}`;

export function spent(usage: Usage): string[] {
  const about = usage.estimated ? '~' : '';
  const { cost, subscriptionCost = 0 } = usage;
  return [
    `${about}${compact(tokensOf(usage))} tokens`,
    // The two are summed apart, so they may differ by a rounding error.
    ...(cost - subscriptionCost > 1e-9 ? [about + dollars(cost - subscriptionCost)] : []),
    ...(subscriptionCost > 0 ? [`would have cost ${about}${dollars(subscriptionCost)} without a subscription`] : []),
  ];
}

export function lookOf(stopReason: SubagentStopReason): { mark: string; style: Style } {
  if (stopReason === 'completed') return { mark: '✓', style: 'green' };
  return { mark: '✗', style: stopReason === 'crashed' || stopReason === 'error' ? 'red' : 'yellow' };
}

export { jsonLine, terminalSafe } from '../../../util/terminal-safe.js';
export { shellWord } from '../../../util/text.js';

/** For a workflow's agents. It gives nothing if all of them answered. */
export function unansweredText(byReason: Record<string, number> = {}): string[] {
  const counts = Object.entries(byReason);
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  return total > 0
    ? [`${total} gave no answer (${counts.map(([reason, count]) => `${count} ${reason}`).join(', ')})`]
    : [];
}
