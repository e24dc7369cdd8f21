import { isPair, isScalar, visit } from 'yaml';
import { invalid } from '../../contract/errors.js';
import { MB } from '../text.js';
import { parseYaml } from '../yaml.js';
import type { Item, Source } from './source.js';

/** YAML is parsed whole, since an alias may point anywhere above it. */
const MAX_CHARS = 16 * MB;

/** A list of items, or one item a document. */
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
      // As numbers, `007` and version `1.10` would reach the model as 7 and 1.1.
      Scalar(_key, node, ancestors): void {
        if (typeof node.value !== 'number' || String(node.value) === node.source) return;
        const keys = ancestors.flatMap((pair) => (isPair(pair) && isScalar(pair.key) ? pair.key.value : []));
        if (!keys.includes('budget') && !keys.includes('outputSchema') && !keys.includes('context'))
          node.value = node.source;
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
