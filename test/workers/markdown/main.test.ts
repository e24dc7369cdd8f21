import { expect, test } from 'vitest';
import toMarkdown from '../../../workers/markdown/main.js';

const convert = (html: string) => toMarkdown({ html, url: 'https://a.test/shop/index.html' });

test('a page keeps its text, with whole addresses, and its menu and footer come last', () => {
  const html = `<!doctype html><html><head><title>Acme</title><style>p{}</style><script>alert(1)</script></head><body>
    <nav><a href="../about">About\n us</a></nav><h2>Anvils</h2>
    <p>Now <s>$9</s> <b>$7</b>. <a href="#top">Top</a> <a href="javascript:x()">Buy</a>
    <img alt="An anvil" src="a.png"><img alt="Logo" src="data:image/png;base64,AAAA"></p>
    <pre><span>a_b</span>\n  c</pre><footer>1 Main St</footer></body></html>`;
  expect(convert(html).split('\n\n')).toEqual([
    '# Acme',
    '## Anvils',
    'Now ~~$9~~ **$7**. Top Buy ![An anvil](https://a.test/shop/a.png)Logo',
    '```\na_b\n  c\n```',
    '---',
    '[About us](https://a.test/about)',
    '1 Main St',
  ]);
});

test('a table stays a table, empty cells included, unless it only lays the page out', () => {
  const table = '<table><tr><th>Plan<th>Note<th>Price<tr><td><p>A|B</p><td><td>7</table>';
  const expected = '| Plan | Note | Price |\n| --- | --- | --- |\n| A\\|B |  | 7 |';
  expect(convert(table)).toBe(expected);
  expect(convert(`<table><tr><td>Menu<td>${table}</table>`)).toBe(`Menu\n\n${expected}`);
});

test('links go by the base that the page names', () => {
  expect(convert('<base href="/v2/"><a href="x">X</a>')).toBe('[X](https://a.test/v2/x)');
});

test('a page with no body still gives its description, and where it leads', () => {
  const head =
    '<meta charset="utf-8"><meta name="viewport" content="width=1"><title>Acme</title>' +
    `<meta name="Description" content="We sell anvils."><meta http-equiv="refresh" content="0; URL='/en/'">`;
  expect(convert(`<html><head>${head}</head><body><div id="app"></div></body></html>`)).toBe(
    '# Acme\n\nWe sell anvils.\n\nThis page leads on to https://a.test/en/',
  );
});

test('a table of thousands of rows is read whole, with one header', () => {
  const cells = Array.from({ length: 3000 }, (_, row) => [...'abcdef'].map((column) => `${column}${row}`));
  const [header, ...rows] = cells.map((row) => `| ${row.join(' | ')} |`);
  const html = `<table>${cells.map((row) => `<tr><td>${row.join('<td>')}`).join('')}</table>`;
  expect(convert(html).split('\n')).toEqual([header, `|${' --- |'.repeat(6)}`, ...rows]);
});
