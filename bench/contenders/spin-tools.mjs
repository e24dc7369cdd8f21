export default [
  {
    name: 'spin',
    description: 'Never returns, and never yields.',
    parameters: { type: 'object' },
    execute() {
      for (;;);
    },
  },
];
