import AdmZip from 'adm-zip';

const TYPES = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';
const relations = (...pairs: string[][]) =>
  `<Relationships>${pairs.map(([type, target], n) => `<Relationship Id="r${n}" Type="${TYPES}/${type}" Target="${target}"/>`).join('')}</Relationships>`;

export function zip(parts: Record<string, string | Buffer>): Buffer {
  const archive = new AdmZip();
  for (const [name, content] of Object.entries(parts)) archive.addFile(name, Buffer.from(content));
  return archive.toBuffer();
}

export const paragraph = (text: string) => `<w:p><w:r><w:t>${text}</w:t></w:r></w:p>`;

export const docx = (body: string, footnotes = '') =>
  zip({
    '_rels/.rels': relations(['officeDocument', 'word/document.xml']),
    'word/_rels/document.xml.rels': relations(['footnotes', 'footnotes.xml']),
    'word/document.xml': `<w:document><w:body>${body}</w:body></w:document>`,
    'word/footnotes.xml': `<w:footnotes>${footnotes}</w:footnotes>`,
  });

/** A cell is text, or a number with a format's code or id, or its own XML. A sheet whose name starts with a dot is hidden. */
type Cell = string | undefined | [stored: string | number, format: string | number] | { xml: string };

export function xlsx(sheets: Record<string, Cell[][]>, settings = '', folder = 'xl/'): Buffer {
  const strings: string[] = [];
  const formats: (string | number)[] = [0];
  const xml = (text: string) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('"', '&quot;');
  const cellOf = (cell: Cell, place: string) => {
    if (cell === undefined) return '';
    if (typeof cell === 'string') return `<c r="${place}" t="s"><v>${strings.push(cell) - 1}</v></c>`;
    if ('xml' in cell) return cell.xml.replace('<c', `<c r="${place}"`);
    return `<c r="${place}" s="${formats.push(cell[1]) - 1}"><v>${cell[0]}</v></c>`;
  };
  const rowOf = (cells: Cell[], n: number) =>
    `<row r="${n + 1}">${cells.map((cell, at) => cellOf(cell, `${String.fromCharCode(65 + at)}${n + 1}`)).join('')}</row>`;
  const names = Object.keys(sheets);
  const parts = Object.values(sheets).map((rows, n) => [
    `${folder}sheet${n}.xml`,
    `<worksheet><sheetData>${rows.map(rowOf).join('')}</sheetData></worksheet>`,
  ]);
  const listed = names.map(
    (name, n) => `<sheet name="${name}" r:id="r${n}"${name[0] === '.' ? ' state="hidden"' : ''}/>`,
  );
  const codes = formats.map((code, n) =>
    typeof code === 'string' ? `<numFmt numFmtId="${164 + n}" formatCode="${xml(code)}"/>` : '',
  );
  const styles = formats.map((code, n) => `<xf numFmtId="${typeof code === 'string' ? 164 + n : code}"/>`);
  return zip({
    '_rels/.rels': relations(['officeDocument', `/${folder}workbook.xml`]),
    [`${folder}_rels/workbook.xml.rels`]: relations(
      ...names.map((_, n) => ['worksheet', `sheet${n}.xml`]),
      ['sharedStrings', 'strings.xml'],
      ['styles', 'styles.xml'],
    ),
    [`${folder}workbook.xml`]: `<workbook><workbookPr ${settings}/><sheets>${listed.join('')}</sheets></workbook>`,
    [`${folder}strings.xml`]: `<sst>${strings.map((text) => `<si><t>${xml(text)}</t></si>`).join('')}</sst>`,
    [`${folder}styles.xml`]: `<styleSheet><numFmts>${codes.join('')}</numFmts><cellXfs>${styles.join('')}</cellXfs></styleSheet>`,
    ...Object.fromEntries(parts),
  });
}
