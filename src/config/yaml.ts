import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments } from 'yaml';
import { invalid } from '../contract/errors.js';
import { messageOf } from '../util/errors.js';

export interface YamlDocument {
  document: Document.Parsed;
  lineOf(path: readonly PropertyKey[]): number;
  value(): unknown;
}

/** Causes that the parser's own words do not reveal, by what the line looks like. */
const HINTS: [RegExp, string][] = [
  [/^ *\t/, 'indent with spaces, not tabs'],
  [/^\s*```/, 'remove the code fence'],
  [/\u00a0/, 'replace the no-break space with a plain one'],
  [/: .*: |: +[{*@`%!]/, 'put the text in quotes'],
];

export function parseYaml(text: string, file: string): YamlDocument[] {
  const lineCounter = new LineCounter();
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  return parseAllDocuments(text, { lineCounter, prettyErrors: false, merge: true, logLevel: 'error' }).map(
    (document) => {
      // A warning is an unknown tag, whose text would be dropped.
      const [problem] = [...document.errors, ...document.warnings];
      if (problem) {
        const line = lineAt(problem.pos[0]);
        const [, hint] = HINTS.find(([look]) => look.test(text.split('\n', line).at(-1) ?? '')) ?? [];
        throw invalid(`${file}:${line}: ${problem.message}${hint ? `; ${hint}` : ''}.`);
      }
      const lineOf = (path: readonly PropertyKey[]): number => lineAt(offsetOf(document.contents, path) ?? 0);
      const value = (): unknown => {
        try {
          // Many tasks may share one anchor. The round trip refuses an alias that contains itself.
          return JSON.parse(JSON.stringify(document.toJS({ maxAliasCount: 100_000 }) ?? null));
        } catch (error) {
          throw invalid(`${file}:${lineOf([])}: ${messageOf(error).split('\n', 1)[0]}.`);
        }
      };
      return { document, lineOf, value };
    },
  );
}

function offsetOf(node: unknown, [step, ...rest]: readonly PropertyKey[]): number | undefined {
  if (isMap(node)) {
    const pair = node.items.find(({ key }) => isScalar(key) && String(key.value) === step);
    if (pair) return (rest.length > 0 ? offsetOf(pair.value, rest) : undefined) ?? offsetOf(pair.key, []);
  }
  if (isSeq(node) && typeof step === 'number' && step in node.items) return offsetOf(node.items[step], rest);
  return isNode(node) ? node.range?.[0] : undefined;
}
