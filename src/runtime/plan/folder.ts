import { realpathSync, statSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import type { Descriptor } from '../../contract/child.js';
import { invalid, unauthorized } from '../../contract/errors.js';
import type { FileRules, Sandbox } from '../../contract/policy.js';
import { isWithin } from '../../util/files/paths.js';

type Requester = Pick<Descriptor, 'cwd' | 'origin'> & { sandbox: Sandbox };

export function folderFor(path: string, { cwd, origin, sandbox }: Requester, rules: FileRules): string {
  const folder = resolve(cwd, path);
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw invalid(`cwd: ${folder} is not a folder.`);
  if (origin === 'program' || sandbox === 'full-access') return folder;
  // A child may touch all of its folder, so a model may choose only a folder that it has full access to itself.
  const real = realpathSync(folder);
  const steps = relative(realpathSync(cwd), real);
  const locked = sandbox === 'read-only' ? [] : rules.locked;
  const isGuarded = [...rules.hidden, ...locked].some((guarded) => isWithin(guarded, real) && !isWithin(guarded, cwd));
  if (isAbsolute(steps) || steps.split(sep).some((step) => step.startsWith('.')) || isGuarded) {
    throw unauthorized(`cwd: ${path} must be inside your own folder, and not a hidden or protected one.`);
  }
  return real;
}
