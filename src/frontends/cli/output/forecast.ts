import type { Forecast, Range } from '../../../contract/runtime.js';
import { compact, counted, dollars } from './text.js';

function between({ low, high }: Range, write: (amount: number) => string): string {
  return write(low) === write(high) ? write(low) : `${write(low)} to ${write(high)}`;
}

export function forecastText({ tokens, cost, batchSaving, samples }: Forecast): string {
  const saving = batchSaving ? ` (the batch price saves ${between(batchSaving, dollars)})` : '';
  const amounts = `${between(tokens, compact)} tokens, ${cost ? between(cost, dollars) : 'at a price that is not known'}${saving}`;
  return samples > 0 ? `${amounts}, going by ${counted(samples, 'finished task')}` : amounts;
}
