// Writes the JSON Schema of offshoot.yaml, for editors. Its descriptions are the rows of the configuration page.
import { readFileSync, writeFileSync } from 'node:fs';
import { z } from 'zod';
import { configSchema } from '../dist/src/config/schema.js';
import { duration } from '../dist/src/contract/schema.js';

function descriptionsIn(markdown) {
  const rows = markdown.split('\n').map((line) => line.split('|').map((cell) => cell.trim()));
  const plain = (text) => text.replace(/\[(.*?)\]\(.*?\)/g, '$1');
  return rows.flatMap(([, keys = '', fallback, meaning]) =>
    [...keys.matchAll(/`(\w+)`/g)].map(([, key]) => [key, plain(`${meaning} Default: ${fallback}.`).trim()]),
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

const [settings, models] = readFileSync('docs/configuration.md', 'utf8').split('## Settings')[1].split('### Models');
for (const [{ properties }, page] of [
  [schema, settings],
  [schema.properties.models.additionalProperties, models],
]) {
  for (const [key, description] of descriptionsIn(page)) if (properties[key]) properties[key].description = description;
}
schema.properties.$schema = { type: 'string' };
writeFileSync(
  'dist/offshoot.schema.json',
  `${JSON.stringify({ title: 'Offshoot configuration', ...schema }, null, 2)}\n`,
);
