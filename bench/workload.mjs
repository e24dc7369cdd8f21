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

/** A key that is an address is fetched. Any other is answered at once. */
export const lookup = ({ key }) =>
  key.startsWith('http:') ? fetch(key).then((response) => response.text()) : valueFor(key);

/** What the server gives for such an address. */
export const pageOf = (url) => `${valueFor(url)} `.padEnd(4096, 'More on that follows. ');

/** What agents that have no `lookup` read instead, from `f0.txt` and `f1.txt`. */
export const FILE_TEXT = 'hello from the file';

/** A `child` calls its tool and answers. A `parent` delegates and answers. A `seed` only answers. */
export const promptOf = (role, id, bytes = 0) =>
  `BENCH ${role} ${id} `.padEnd(bytes, 'Take care over this. ').trimEnd();

export const WORDS = Array.from({ length: 99 }, (_, index) => ` word${index}`);
const REST = WORDS.join('');

/** It comes in 100 chunks. The first names the child, so that no answer can stand in for another. */
export const openingOf = (id) => `[${id}]`;
export const answerOf = (id) => openingOf(id) + REST;

export function check(id, answer, diagnostic) {
  if (answer !== answerOf(id)) throw new Error(`Child ${id} gave a wrong answer: ${diagnostic ?? answer}`);
}
