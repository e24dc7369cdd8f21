export default [
  {
    name: 'lookup',
    description: 'Gives the value of a key.',
    parameters: { type: 'object', properties: { key: { type: 'string' } }, required: ['key'] },
    readOnly: true,
    execute: ({ key }, { context }) => `The ${key} is green. `.repeat(context?.times ?? 1),
  },
];
