const whole = new Intl.NumberFormat('en');
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const day = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });
const hour = new Intl.DateTimeFormat(undefined, { hour: '2-digit', minute: '2-digit' });

export const count = (value: number): string => whole.format(value);
export const compact = (value: number): string => short.format(value).replace('K', 'k');
export const counted = (value: number, thing: string): string => `${count(value)} ${thing}${value === 1 ? '' : 's'}`;
export const children = (value: number): string => `${count(value)} ${value === 1 ? 'child' : 'children'}`;
export const dollars = (cost: number): string =>
  `$${cost.toFixed(cost > 0 && cost < 0.01 ? 4 : cost < 0.1 && cost > 0 ? 3 : 2)}`;

export function duration(ms: number): string {
  if (ms < 100 && ms > 0) return `${Math.round(ms)}ms`;
  if (ms < 10_000) return `${Number((ms / 1000).toFixed(ms < 1000 ? 2 : 1))}s`;
  const seconds = Math.round(ms / 1000);
  const pair = (large: number, unit: string, small: number, smaller: string): string =>
    `${Math.floor(large)}${unit}${Math.floor(small) > 0 ? ` ${Math.floor(small)}${smaller}` : ''}`;
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return pair(seconds / 60, 'm', seconds % 60, 's');
  if (seconds < 86_400) return pair(seconds / 3600, 'h', (seconds / 60) % 60, 'm');
  return pair(seconds / 86_400, 'd', (seconds / 3600) % 24, 'h');
}

export const when = (at: number): string =>
  new Date(at).toDateString() === new Date().toDateString() ? hour.format(at) : `${day.format(at)}, ${hour.format(at)}`;
