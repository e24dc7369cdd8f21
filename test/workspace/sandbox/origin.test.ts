import { expect, test } from 'vitest';
import { type Moves, moveText } from '../../../src/workspace/sandbox/origin.js';

const MOVES: Moves = [
  ['/app', '/app/w'],
  ['/app/w', '/app/w'],
];

test.each([
  ['cd /app && cat "/app/a" /app/w/b', 'cd /app/w && cat "/app/w/a" /app/w/b'],
  ['PATH=/app/bin:/app cc -I/app/include file:///app', 'PATH=/app/w/bin:/app/w cc -I/app/w/include file:///app/w'],
  ['#!/app/.venv/bin/python', '#!/app/w/.venv/bin/python'],
  ['/app/work', '/app/w/work'],
])('moves the absolute paths in %s', (text, moved) => expect(moveText(text, MOVES)).toBe(moved));

test.each([
  './app',
  'src/app',
  '~/app',
  '$HOME/app',
  '$(pwd)/app',
  '"$PWD"/app',
  '*/app',
  '/app/../beside',
  '/apple',
  '/app.js',
  '/app-2',
  'http://host/app',
])('leaves %s alone', (text) => expect(moveText(text, MOVES)).toBe(text));
