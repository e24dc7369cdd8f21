import { isPair, isScalar, type Scalar, visit } from 'yaml';
import { invalid } from '../../contract/errors.js';
import { MB } from '../text.js';
import { parseYaml } from '../yaml.js';
import type { Item, Source } from './source.js';

/** YAML is parsed whole, since an alias may point anywhere above it. */
const MAX_CHARS = 8 * MB;

export async function* readYaml(source: Source): AsyncGenerator<Item> {
  let text = '';
  for await (const chunk of source.chunks) {
    text += chunk;
    if (text.length > MAX_CHARS) {
      throw invalid(`${source.name} is larger than ${MAX_CHARS / MB} MB. Use JSON Lines or CSV, which have no limit.`);
    }
  }
  for (const { document, lineOf, value } of parseYaml(text, source.name)) {
    visit(document, {
      Scalar(_key, node, ancestors): void {
        if (isCutByComment(node)) {
          const line = text.slice(0, node.range?.[1]).split('\n').length;
          throw source.refuse(line, 'YAML takes the rest of this line for a comment. Put the text in quotes.');
        }
        if (isReworded(node) && !ancestors.some(holdsNumbers)) node.value = node.source;
      },
    });
    const items = value();
    if (!Array.isArray(items)) {
      if (items !== null) yield { value: items, line: lineOf([]) };
      continue;
    }
    for (const [index, item] of items.entries()) if (item !== null) yield { value: item, line: lineOf([index]) };
  }
}

/** As in `Fix issue #12`. */
const isCutByComment = ({ type, value, comment }: Scalar): boolean =>
  type === 'PLAIN' && typeof value === 'string' && /^\d/.test(comment ?? '');

/** As numbers, `007` and version `1.10` would reach the model as 7 and 1.1. */
const isReworded = ({ value, source }: Scalar): boolean => typeof value === 'number' && String(value) !== source;

const holdsNumbers = (node: unknown): boolean =>
  isPair(node) && isScalar(node.key) && ['budget', 'outputSchema', 'context'].includes(String(node.key.value));
