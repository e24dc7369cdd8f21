import { isDeepStrictEqual } from 'node:util';
import type { Command } from 'commander';
import { invalid } from '../../contract/errors.js';

/** Commander lets a flag's last value win. This refuses a second value, unless the flag adds it to a list. */
export function refuseLostValues(command: Command): void {
  for (const option of command.options.filter(({ required }) => required)) {
    const name = option.attributeName();
    let earlier: unknown = option.defaultValue === undefined ? command.getOptionValue(name) : undefined;
    command.on(`option:${option.name()}`, () => {
      const value: unknown = command.getOptionValue(name);
      const kept = Array.isArray(earlier) && Array.isArray(value) ? value.slice(0, earlier.length) : value;
      if (earlier !== undefined && !isDeepStrictEqual(kept, earlier))
        throw invalid(`${option.long} is given twice, and takes one value.`);
      earlier = value;
    });
  }
}
