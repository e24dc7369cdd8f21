import { statSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { globMatcher, inside, load, slashed } from '../../src/util/files/paths.js';
import type { Access } from '../../src/workspace/sandbox/access.js';
import { walk } from '../../src/workspace/sandbox/walk.js';
import type { Arguments } from '../../src/workspace/tools/arguments.js';
import { asWritten, readingsOf } from './globs.js';
import { listed } from './listing.js';
import { Skipped } from './skipped.js';

export async function glob(args: Arguments, access: Access): Promise<string> {
  const pattern = asWritten(args.text('pattern')) || '**';
  const folder = args.text('path', '.');
  const scanned = (load('picomatch') as typeof import('picomatch')).scan(pattern, { unescape: true });
  if (scanned.negated) throw new Error('A pattern cannot begin with "!"; say which files you want.');
  const base = slashed(join(isAbsolute(scanned.base) ? '' : folder, scanned.base));
  const start = access.resolve(base, 'list');
  if (!scanned.isGlob && statSync(start, { throwIfNoEntry: false })?.isFile()) {
    return access.show(access.resolve(base, 'read'));
  }

  const rest = scanned.glob ? asWritten(scanned.glob) : '**';
  const matches = globMatcher(readingsOf(rest));
  const depth = rest.includes('**') ? undefined : rest.split('/').length;
  const above = inside(start, '').length;
  const skipped = new Skipped(access);
  function* files(): Generator<string> {
    for (const { path } of walk(access, start, { depth, skipped: skipped.add }))
      if (matches(slashed(path.slice(above)))) yield access.show(path);
  }
  const hint = depth ? ' A * stays within one folder; **/ searches all below.' : '';
  return (await listed(files())) || `No files match.${hint}${skipped.notes(false)}`;
}
