import type { Readable } from 'node:stream';

/**
 * Calls `receive` with each line of a stream that is not empty. Of a line longer than `limit` it keeps only the start,
 * and sets `isCut`. A last line with no line break is held back, until the function that this returns is called.
 */
export function onLines(
  stream: Readable,
  receive: (line: string, isCut: boolean) => void,
  limit = Number.POSITIVE_INFINITY,
): () => void {
  let kept = '';
  let length = 0;
  function endLine(): void {
    const [line, isCut] = [kept, length > limit];
    [kept, length] = ['', 0];
    if (line) receive(line, isCut);
  }
  stream.setEncoding('utf8').on('data', (text: string) => {
    for (const [index, piece] of text.split('\n').entries()) {
      if (index > 0) endLine();
      kept += piece.slice(0, Math.max(0, limit - length));
      length += piece.length;
    }
  });
  return endLine;
}
