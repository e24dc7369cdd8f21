import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const FILES: Record<string, string> = {
  'api/cart.js': '// TODO: keep the cart after a logout\nexport const add = (cart, item) => [...cart, item];\n',
  'api/login.js': '// TODO: limit attempts\n// TODO: expire old sessions\nexport const login = (user) => ({ user });\n',
  'api/search.js': 'export const search = (items, word) =>\n  items.filter(({ name }) => name.includes(word));\n',
  'billing/refund.js': '// TODO: allow partial refunds\nexport const refund = (order) => -order.total;\n',
  'billing/tax.js': 'const RATE = 0.2;\n\nexport const tax = (net) => Math.round(net * RATE);\n',
  'billing/total.js':
    '// TODO: count in cents\nexport const total = (cart) =>\n  cart.reduce((sum, { price }) => sum + price, 0);\n',
  'web/checkout.js': "// TODO: ask before paying twice\nexport const title = 'Checkout';\n",
  'web/home.js': "export const title = 'Welcome';\n",
};

export const FOLDERS = [...new Set(Object.keys(FILES).map((file) => dirname(file)))];

export function writeFiles(folder: string, files: Record<string, string>): void {
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(join(folder, dirname(file)), { recursive: true });
    writeFileSync(join(folder, file), text);
  }
}
