// Confines commands with macOS's own sandbox, through the library that Claude Code uses for that.
import { homedir, tmpdir } from 'node:os';
import type { Processes } from '../../process/processes.js';
import type { ProcessOptions } from '../../process/supervised.js';
import { isWithin, realOrSame, realPath } from '../../util/files/paths.js';
import type { AccessScope } from './access.js';
import { asPatterns, looksLikePattern, sandboxPaths } from './agent-paths.js';
import { quoted } from './agent-shell.js';
import { reachOf } from './reach.js';

/** Where people's files are. The rest is the system, which programs need in more places than we could list. */
const PERSONAL = ['/Users', '/Volumes', '/Network', '/private/tmp', '/private/var/folders', '/private/var/root'];
const KEYCHAINS = '/Library/Keychains';
/** The library lets every command write here, and so pass files to any other. */
const SHARED = ['/tmp/claude', '/private/tmp/claude'];

export async function confineOnMacOS(
  options: ProcessOptions & { cwd: string },
  scope: AccessScope,
  processes: Processes,
): Promise<ProcessOptions> {
  const { command: shell, args = [], env } = options;
  const root = realPath(scope.cwd);
  if (looksLikePattern(root)) throw new Error(`Commands cannot be confined in ${root}, whose name has *, ? or [ ].`);
  const { SandboxManager } = await import('@anthropic-ai/sandbox-runtime');
  const scratch = realPath(await processes.scratch());
  const reach = await reachOf(processes, scope, env, { scratch });
  const paths = await sandboxPaths(processes, scope, reach, { readable: [], home: homedir() });
  const ours = scope.rules.hidden.filter((path) => !isWithin(path, root));
  const hidden = [...paths.hidden, ...ours].flatMap(asPatterns);
  const filesystem = {
    denyRead: [...PERSONAL, KEYCHAINS, realOrSame(homedir()), realOrSame(tmpdir()), ...hidden],
    allowRead: [root, scratch, ...paths.caches, ...paths.readable.filter((path) => !looksLikePattern(path))],
    allowWrite: [scratch, ...paths.caches, ...(paths.isWritable ? [root] : [])],
    denyWrite: [...hidden, ...paths.locked, ...SHARED],
  };
  const script = [
    `export HOME=${quoted(scratch)} TMPDIR=${quoted(scratch)}`,
    [shell, ...args].map(quoted).join(' '),
    `status=$?; /bin/rm -rf ${quoted(scratch)} 2>/dev/null; exit $status`,
  ];
  const network = { allowedDomains: [], deniedDomains: [] };
  const wrapped = await SandboxManager.wrapWithSandbox(script.join('\n'), shell, { filesystem, network });
  return { ...options, args: ['--norc', '-c', wrapped], env: { ...reach.env, ...paths.env } };
}
