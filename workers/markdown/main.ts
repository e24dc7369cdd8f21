// Turns a page's HTML into Markdown. It has a thread of its own, since a large or hostile page can take seconds.
import Turndown from 'turndown';
import { attempt } from '../../src/util/errors.js';

/** What we use of the DOM. */
interface Element {
  localName: string;
  childElementCount: number;
  textContent: string;
  ownerDocument: { querySelector(selector: string): Element | null };
  getAttribute(name: string): string | null;
  closest(selector: string): Element | null;
  matches(selector: string): boolean;
  querySelector(selector: string): Element | null;
}

const UNREADABLE = 'script, style, template, svg, canvas, iframe, object, select, link, meta';
/** It is moved to the end and not dropped: a menu leads to the other pages, and a footer may hold the answer. */
const AROUND = 'nav, footer, [role=navigation], [role=banner], [role=contentinfo]';

const REFRESH = /^[\d.\s]+[;,]\s*url\s*=\s*['"]?([^'"]+)/i;

const parse = (text: string, base: string): URL | undefined => attempt(() => new URL(text, base));
const inOneLine = (text: string): string => text.trim().replace(/\s*\n\s*/g, ' ');

/** A search reads all of an element, and each of a table's rows and cells asks the same of it. */
function searchOnce(selector: string): (within: Element | null) => Element | null {
  const found = new WeakMap<Element, Element | null>();
  return (within) => {
    if (within && !found.has(within)) found.set(within, within.querySelector(selector));
    return (within && found.get(within)) ?? null;
  };
}

const firstRowOf = searchOnce('tr');
const partIn = searchOnce('table, h1, h2, pre');
/** Old pages use a table's rows to place their parts. */
const isLayout = (row: Element | null): boolean => partIn(row) !== null;

/** For a list such as `nav, a[href], [role=banner]`. The DOM compiles a selector at each use, so most are ruled out first. */
function filterFor(selectors: string): (node: Element) => boolean {
  const tests = selectors.split(', ').map((selector) => {
    const [tag, attribute] = selector.split(/[[\]=]/);
    return (node: Element): boolean =>
      (!tag || node.localName === tag) &&
      (!attribute || (node.getAttribute(attribute) !== null && node.matches(selector)));
  });
  return (node) => tests.some((test) => test(node));
}

export default function toMarkdown({ html, url }: { html: string; url: string }): string {
  const turndown = new Turndown({ headingStyle: 'atx', codeBlockStyle: 'fenced', bulletListMarker: '-', hr: '---' });
  const around: string[] = [];
  const rule = (selector: string, replacement: (content: string, node: Element) => string): void =>
    void turndown.addRule(selector, { filter: filterFor(selector), replacement });
  let base: string | undefined;
  const addressIn = (node: Element, attribute: string): string | undefined => {
    base ??= parse(node.ownerDocument.querySelector('base[href]')?.getAttribute('href') ?? '', url)?.href ?? url;
    const written = node.getAttribute(attribute) ?? '';
    const address = written.startsWith('#') ? null : parse(written, base);
    return address && /^(https?|mailto|tel):$/.test(address.protocol) ? address.href : undefined;
  };

  rule('del, s, strike', (content) => `~~${content}~~`);
  rule('thead, tbody, tfoot', (content) => content);
  rule('tr', (content, row) => {
    if (isLayout(row)) return content;
    const isFirst = firstRowOf(row.closest('table')) === row;
    return `\n|${content}${isFirst ? `\n|${' --- |'.repeat(row.childElementCount)}` : ''}\n`;
  });
  rule('td, th', (content, cell) =>
    isLayout(cell.closest('tr')) ? `\n\n${content}\n\n` : ` ${inOneLine(content).replaceAll('|', '\\|')} |`,
  );
  rule('title', (title) => `\n\n# ${title}\n\n`);
  rule('pre', (_, { textContent }) => `\n\n\`\`\`\n${textContent.replace(/\n$/, '')}\n\`\`\`\n\n`);
  rule('a[href]', (content, node) => {
    const [text, address] = [inOneLine(content), addressIn(node, 'href')];
    return address ? `[${text}](${address})` : text;
  });
  rule('img', (_, node) => {
    const [text, address] = [node.getAttribute('alt') ?? '', addressIn(node, 'src')];
    return address ? `![${text}](${address})` : text;
  });
  rule(AROUND, (content) => {
    around.push(content.trim());
    return '\n\n';
  });
  rule(UNREADABLE, () => '');
  // Often all that a page which is built by its scripts has to say.
  rule('meta[name][content]', (_, node) =>
    node.getAttribute('name')?.toLowerCase() === 'description' ? `\n\n${node.getAttribute('content')}\n\n` : '',
  );
  rule('meta[http-equiv][content]', (_, node) => {
    const address = parse(REFRESH.exec(node.getAttribute('content') ?? '')?.[1] ?? 'about:blank', url);
    return address?.protocol.startsWith('http') ? `\n\nThis page leads on to ${address.href}\n\n` : '';
  });
  const main = turndown.turndown(html);
  return [main, around.filter(Boolean).join('\n\n')].filter(Boolean).join('\n\n---\n\n');
}
