import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

export interface Folders {
  root: string;
  home: string;
  cwd: string;
}

export function put(file: string, content: string | object, flag = 'w') {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content), { flag });
}

/** Not in /tmp, which agents treat as everyone's scratch space. */
export function makeFolders(): Folders {
  const root = mkdtempSync('/var/tmp/offshoot-');
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  const [home, cwd] = [join(root, 'home'), join(root, 'work')];
  mkdirSync(home);
  put(join(cwd, 'notes.txt'), 'the word is marmalade\n');
  return { root, home, cwd };
}
