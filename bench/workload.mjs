// What the model and every contender agree on. It imports nothing, since each of Offshoot's threads loads it.

export const LOOKUP = {
  name: 'lookup',
  description: 'Gives the value of a key.',
  parameters: {
    type: 'object',
    properties: { key: { type: 'string' } },
    required: ['key'],
    additionalProperties: false,
  },
};

export const valueFor = (key) => `The value of ${key} is ${key.length * 7}.`;

/** A key that is an address is fetched, and one that begins with `slow` takes a second. Any other is answered at once. */
export function lookup({ key }) {
  if (key.startsWith('http:')) return fetch(key).then((response) => response.text());
  return key.startsWith('slow') ? new Promise((resolve) => setTimeout(resolve, 1000, valueFor(key))) : valueFor(key);
}

/** What the server gives for such an address. */
export const pageOf = (url) => `${valueFor(url)} `.padEnd(4096, 'More on that follows. ');

/** What agents that have no `lookup` read instead, from `f0.txt` and `f1.txt`. */
export const FILE_TEXT = 'hello from the file';

/** A `child` calls its tool and answers. A `parent` delegates and answers. A `seed` only answers, and a `row` does so by a schema. */
export const promptOf = (role, id, bytes = 0) =>
  `BENCH ${role} ${id} `.padEnd(bytes, 'Take care over this. ').trimEnd();

export const WORDS = Array.from({ length: 99 }, (_, index) => ` word${index}`);
const REST = WORDS.join('');

/** It comes in 100 chunks. The first names the child, so that no answer can stand in for another. */
export const openingOf = (id) => `[${id}]`;
export const answerOf = (id) => openingOf(id) + REST;

export const ROW_SCHEMA = {
  type: 'object',
  properties: { row: { type: 'number' }, category: { type: 'string', enum: ['billing', 'delivery', 'other'] } },
  required: ['row', 'category'],
  additionalProperties: false,
};

export const rowOf = (id) => ({ row: Number(id), category: 'delivery' });

/** A row's `answer` is an object. */
export function check(id, answer, diagnostic) {
  const isRight = answer?.category ? JSON.stringify(answer) === JSON.stringify(rowOf(id)) : answer === answerOf(id);
  if (!isRight) throw new Error(`Child ${id} gave a wrong answer: ${diagnostic ?? answer}`);
}
