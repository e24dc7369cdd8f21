// The floor's calls, with the ripgrep that Offshoot installs as the whole of the tool.
import { execFileSync } from 'node:child_process';
import { rgPath } from '@vscode/ripgrep';
import { runWith } from './floor-loop.mjs';

await runWith(({ pattern }) => execFileSync(rgPath, ['--line-number', pattern, '.'], { encoding: 'utf8' }));
