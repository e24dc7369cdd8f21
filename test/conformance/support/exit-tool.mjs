export default [
  { name: 'exit', description: 'Ends its thread.', parameters: { type: 'object' }, execute: () => process.exit(1) },
];
