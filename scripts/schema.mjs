// Writes the JSON Schema of offshoot.yaml, for editors. Its descriptions are the rows of the docs' tables.
import { readFileSync, writeFileSync } from 'node:fs';
import { z } from 'zod';
import { configSchema } from '../dist/src/config/schema.js';
import { duration } from '../dist/src/contract/parse.js';

function descriptionsIn(markdown) {
  const rows = markdown.split('\n').map((line) => line.split('|').map((cell) => cell.trim()));
  const plain = (text) => text.replace(/\[(.*?)\]\(.*?\)/g, '$1');
  return rows.flatMap(([, keys = '', fallback, meaning]) =>
    [...keys.matchAll(/`(\w+)`/g)].map(([, key]) => [
      key,
      plain(fallback ? `${meaning} Default: ${fallback}.` : meaning).trim(),
    ]),
  );
}

const schema = z.toJSONSchema(configSchema, {
  io: 'input',
  target: 'draft-7',
  override({ zodSchema, jsonSchema }) {
    // A file's durations need a unit.
    if (zodSchema !== duration.in) return;
    for (const key of Object.keys(jsonSchema)) delete jsonSchema[key];
    Object.assign(jsonSchema, { type: 'string', pattern: '^\\s*(\\d+(\\.\\d+)?\\s*([mM][sS]|[smhdSMHD])\\s*)+$' });
  },
});

for (const [{ properties }, page] of [
  [schema, readFileSync('docs/configuration.md', 'utf8').split('## Settings')[1]],
  [schema.properties.models.additionalProperties, readFileSync('docs/models.md', 'utf8').split('\n## ')[0]],
]) {
  for (const [key, description] of descriptionsIn(page)) if (properties[key]) properties[key].description = description;
}
for (const { properties } of [schema.properties.budget, schema.properties.runBudget])
  properties.tokens = { anyOf: [properties.tokens, { type: 'string', pattern: '^\\d+(\\.\\d+)?[kKmM]$' }] };
schema.properties.$schema = { type: 'string' };
writeFileSync(
  'dist/offshoot.schema.json',
  `${JSON.stringify({ title: 'Offshoot configuration', ...schema }, null, 2)}\n`,
);
