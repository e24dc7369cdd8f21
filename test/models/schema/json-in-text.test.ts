import { expect, it } from 'vitest';
import { objectsIn } from '../../../src/models/schema/json-in-text.js';

const fence = (body, language = 'json') => `\`\`\`${language}\n${body}\n\`\`\``;

it.each([
  [' {"a":1}\n', [{ a: 1 }]],
  [`Here it is:\n${fence('{"a":1}')}\nAnything else?`, [{ a: 1 }]],
  ['```json\n{"a":1}', [{ a: 1 }]],
  ['```json {"a":1}```', [{ a: 1 }]],
  [fence('{"a":"```js\\nx\\n```"}'), [{ a: '```js\nx\n```' }]],
  [`${fence('ls', 'sh')}\n${fence('{"a":1}', '')}`, [{ a: 1 }]],
  [`${fence('{"a":1}')}\nAgain:\n${fence('{ "a": 1 }')}`, [{ a: 1 }]],
  [`${fence('{"a":1}')}\nor\n${fence('{"a":2}')}`, [{ a: 1 }, { a: 2 }]],
  [`${fence('{"a":1}')}\nNo, make that {"a":2}.`, [{ a: 1 }, { a: 2 }]],
  ['I could not find it, so I cannot say {"a":1}.', []],
  ['[{"a":1}]', []],
  [fence('{"a":'), []],
])('the answers in %j', (text, objects) => {
  expect(objectsIn(text)).toEqual(objects);
});
