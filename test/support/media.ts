import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==',
  'base64',
);
export const PDF = Buffer.from('%PDF-1.4\n1 0 obj << /Type /Page >> endobj\n%%EOF\n');

export function withMedia(folder) {
  writeFileSync(join(folder, 'shot.png'), PNG);
  writeFileSync(join(folder, 'paper.pdf'), PDF);
}
