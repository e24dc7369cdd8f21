export interface FileDiff {
  path: string;
  /** From its first hunk on. A binary file, or one that was only renamed, has none. */
  lines: string[];
  /** Such as `new` or `renamed from a.js`. */
  remark: string;
  added: number;
  removed: number;
}

/** Splits git's unified diff by file. Every line of a hunk has a prefix, so no file's content can pass for a header. */
export const filesOf = (diff: string): FileDiff[] => `\n${diff}`.split('\ndiff --git ').slice(1).map(fileOf);

function fileOf(text: string): FileDiff {
  const all = text.replace(/\n$/, '').split('\n');
  const start = all.findIndex((line) => line.startsWith('@@'));
  const [header, lines] = start < 0 ? [all, []] : [all.slice(0, start), all.slice(start)];
  const field = (name: string): string | undefined => header.find((line) => line.startsWith(name))?.slice(name.length);
  // Unless it was renamed, the first line has the same path twice: `a/PATH b/PATH`.
  const [names = ''] = header;
  const path = field('rename to ') ?? names.slice((names.length + 1) / 2).replace(/^("?)b\//, '$1');
  const remarks = [
    field('new file ') && 'new',
    field('deleted file ') && 'deleted',
    field('rename from ') && `renamed from ${field('rename from ')}`,
    field('new mode ') && `mode ${field('new mode ')}`,
    (field('Binary files') ?? field('GIT binary')) !== undefined && 'binary',
  ];
  const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  return { path, lines, remark: remarks.filter(Boolean).join(', '), added: count('+'), removed: count('-') };
}
