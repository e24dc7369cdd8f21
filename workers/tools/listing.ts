import { MAX_OUTPUT } from '../../src/workspace/tools/definitions.js';

export const MAX_RESULTS = 1000;

/** A search's results, each on its own lines. It asks for no more of them than fit. */
export async function listed(results: Iterable<string> | AsyncIterable<string>, limit = MAX_RESULTS): Promise<string> {
  const lines: string[] = [];
  let room = MAX_OUTPUT;
  for await (const line of results) {
    room -= line.length + 1;
    if (room < 0 || lines.length === Math.min(limit, MAX_RESULTS)) {
      lines.push(`[There are more than these ${lines.length}. Narrow the pattern or the path.]`);
      break;
    }
    lines.push(line);
  }
  return lines.join('\n');
}
