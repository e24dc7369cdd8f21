// The tools of service.mjs. They are loaded in each child's thread, so they share no variable with the service.
const ORDERS = { 'c-17': [{ item: 'kettle', state: 'shipped' }] };

/** @type {import('offshoot').Tool[]} */
export default [
  {
    name: 'my_orders',
    description: "Lists the customer's orders.",
    parameters: { type: 'object', properties: {} },
    readOnly: true,
    execute: async (_args, { context }) => ORDERS[context.customer] ?? [],
  },
];
