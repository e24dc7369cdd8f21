import type { Archive } from './archive.js';

/** Deleted and moved text, a second copy of each text box for old programs, and the settings of tab stops. */
const UNSEEN = ['del', 'moveFrom', 'Fallback', 'tabs'];
const CHARACTERS: Record<string, string> = { tab: '\t', br: '\n', cr: '\n', noBreakHyphen: '-' };
const OTHER_PARTS = { header: 'Page header', footer: 'Page footer', footnotes: 'Notes', endnotes: 'Notes' };

/** A `.docx` as it reads with its tracked changes accepted. Headings, lists and tables are marked as in Markdown. */
export function wordText(archive: Archive, main: string): string {
  const others = archive.relationsOf(main).flatMap(({ type, part }) => {
    const text = Object.hasOwn(OTHER_PARTS, type) && textOf(archive, part);
    return text ? `${OTHER_PARTS[type as keyof typeof OTHER_PARTS]}:\n${text}` : [];
  });
  return [textOf(archive, main), ...new Set(others)].join('\n\n').trim();
}

function textOf(archive: Archive, part: string): string {
  const pieces: string[] = [];
  let [unseen, cells] = [0, 0];
  let isText = false;
  archive.read(part, {
    open(name, { val = '', id, type }) {
      if (unseen > 0 || UNSEEN.includes(name)) return void unseen++;
      isText = name === 't';
      if (name === 'tc') cells++;
      if (name === 'tr') pieces.push('| ');
      else if (name === 'numId' && val !== '0') pieces.push('- ');
      else if (name === 'pStyle' && /^Heading[1-6]$/i.test(val)) pieces.push(`${'#'.repeat(Number(val.at(-1)))} `);
      else if (/^(foot|end)note(Reference)?$/.test(name) && !type) pieces.push(`[^${name[0]}${id}]`);
      else if (Object.hasOwn(CHARACTERS, name)) pieces.push(CHARACTERS[name] as string);
    },
    text: (text) => isText && pieces.push(text),
    close(name) {
      isText = false;
      if (unseen > 0) return void unseen--;
      if (name === 'tc') cells--;
      if (name === 'p') pieces.push(cells > 0 ? ' ' : '\n');
      else if (name === 'tc') pieces.push('| ');
      else if (name === 'tr') pieces.push('\n');
    },
  });
  return pieces.join('').trim();
}
