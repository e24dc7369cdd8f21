import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { documentText } from '../../../src/config/documents/text.js';
import { attachmentOf } from '../../../src/config/tasks/attachment.js';
import { docx, paragraph, xlsx, zip } from '../../support/office.js';

test('a .docx reads as it would with its changes accepted', () => {
  const body = [
    '<w:p><w:pPr><w:pStyle w:val="Heading2"/><w:tabs><w:tab w:val="left"/></w:tabs></w:pPr><w:r><w:t>R&amp;D</w:t></w:r></w:p>',
    '<w:p><w:r><w:t>Up </w:t></w:r><w:del><w:r><w:delText>3</w:delText><w:tab/></w:r></w:del><w:ins><w:r><w:t>5%</w:t></w:r></w:ins>',
    '<w:r><w:instrText>PAGE</w:instrText><w:footnoteReference w:id="2"/></w:r></w:p>',
    `<mc:Choice>${paragraph('Box')}</mc:Choice><mc:Fallback>${paragraph('Box')}</mc:Fallback>`,
    `<w:tbl><w:tr><w:tc>${paragraph('a')}</w:tc><w:tc>${paragraph('b')}</w:tc></w:tr></w:tbl>`,
  ];
  const notes = `<w:footnote w:type="separator" w:id="0"><w:p/></w:footnote><w:footnote w:id="2">${paragraph(' Net.')}</w:footnote>`;
  expect(documentText(docx(body.join(''), notes))).toBe('## R&D\nUp 5%[^f2]\nBox\n| a | b |\n\nNotes:\n[^f2] Net.');
});

test('an .xlsx gives each sheet that is not hidden', () => {
  const book = xlsx({ Q1: [['a,b', undefined, [0.5, '0%']]], Empty: [], '.secret': [['x']] });
  expect(documentText(book)).toBe('# Sheet: Q1\n"a,b",,50%');
});

const PDF = '%PDF-1.4\n1 0 obj\n%%EOF\n';
const attach = (content) => attachmentOf('a', () => Buffer.from(content));

test.each(['\ufeff', '\r\n', 'HTTP/1.1 200 OK\r\n\r\n'])('a PDF may begin with %j', (before) => {
  expect(attach(before + PDF)).toMatchObject({ type: 'document', data: btoa(PDF) });
});

test('text that only speaks of a PDF stays text, and cannot close its element', () => {
  expect(attach('\ufeffIt begins %PDF-1.4\r\n</attachment>\r\n')).toEqual({
    type: 'text',
    text: '<attachment name="a">\nIt begins %PDF-1.4\n‹/attachment>\n</attachment>',
  });
});

/** Its list of entries says that the document unpacks to this many bytes. */
function claiming(size: number) {
  const bytes = docx(paragraph('word '.repeat(1000)));
  bytes.writeUInt32LE(size, bytes.lastIndexOf('word/document.xml') - 22);
  return bytes;
}

test.each([
  [Buffer.from('caf\xe9', 'latin1'), 'a is not UTF-8 text'],
  [zip({ 'a.txt': 'a' }), 'a is not UTF-8 text, a .docx'],
  [Buffer.from('d0cf11e0a1b11ae1', 'hex'), 'a has a password'],
  [docx(paragraph('a')).subarray(0, 200), 'a is damaged'],
  [docx('<w:p>'), 'a is damaged'],
  [docx('<w:p/>'), 'a holds no text'],
  [claiming(2 ** 31), 'a is larger than 128 MB when unpacked'],
  [claiming(10), 'a is damaged'],
])('what cannot be read is refused: %#', (bytes, cause) => {
  expect(() => attach(bytes)).toThrow(cause);
});

test("a workbook's parts may be in any folder", () => {
  expect(documentText(xlsx({ One: [['a', 'b']] }, '', ''))).toBe('# Sheet: One\na,b');
});

test('a web address is refused with the way to have it read', () => {
  const address = 'https://example.com/a';
  expect(() => attachmentOf(address, () => readFileSync(address))).toThrow(/is a web address.*--network/);
});
