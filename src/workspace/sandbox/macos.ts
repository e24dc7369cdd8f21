// Confines commands with macOS's own sandbox, through the library that Claude Code uses for that.

import { homedir, tmpdir } from 'node:os';
import type { ProcessOptions } from '../../process/supervised.js';
import { isWithin, realOrSame, realPath } from '../../util/files/paths.js';
import { shellQuoted } from '../../util/text.js';
import { listeningPorts } from '../network/listening.js';
import { asPatterns, looksLikePattern, sandboxPaths } from './agent-paths.js';
import { exportLines } from './agent-shell.js';
import { type Confinement, grantsOf } from './confinement.js';
import { furnishScratch } from './macos-scratch.js';
import { reachOf } from './reach.js';

/** Where people's files are. The rest is the system, which programs need in more places than we could list. */
const PERSONAL = ['/Users', '/Volumes', '/Network', '/private/tmp', '/private/var/folders', '/private/var/root'];
const KEYCHAINS = '/Library/Keychains';
/** macOS's bash is 3.2, which keeps a here-document there whatever TMPDIR says, if it finds that it may write there. */
const HERE_DOCUMENTS = '/private/var/tmp';
const FOR_SHELLS = [
  '(allow file-write* (subpath "/dev/fd") (regex #"^/dev/(null|zero|stdout|stderr|tty|dtracehelper)$"))',
  `(allow file-write-data (literal "${HERE_DOCUMENTS}"))`,
  `(allow file-write* (regex #"^${HERE_DOCUMENTS}/sh-thd[^/]*$"))`,
];
/** In the library's profile, this comes after the rules for the network and before those for files. */
const BEFORE_FILES = '\n; File read\n';

export async function confineOnMacOS(
  options: ProcessOptions & { cwd: string },
  confinement: Confinement,
): Promise<ProcessOptions> {
  const { command, args = [], cwd } = options;
  const { processes, sandbox, rules } = confinement;
  const { readable, writable, ports } = grantsOf(confinement);
  const root = realPath(cwd);
  if (looksLikePattern(root)) throw new Error(`Commands cannot be confined in ${root}, whose name has *, ? or [ ].`);
  const scope = { cwd, sandbox, rules };
  const scratch = realPath(await processes.scratch());
  const reach = await reachOf(processes, scope, options.env, {
    scratch,
    hasHosts: typeof confinement.network === 'object',
  });
  const home = options.env.HOME ?? homedir();
  const paths = await sandboxPaths(processes, scope, reach, { readable, home });
  const ours = rules.hidden.filter(
    (path) => !isWithin(path, root) && !paths.caches.some((each) => isWithin(path, each)),
  );
  const hidden = [...paths.hidden, ...ours].flatMap(asPatterns);
  const shown = paths.readable.flatMap((path) => [path, realOrSame(path)]).filter((path) => !looksLikePattern(path));
  const written = [scratch, ...paths.caches, ...writable.map(realOrSame), ...(paths.isWritable ? [root] : [])];
  const env = { ...reach.env, ...paths.env };
  // On a socket of both families, Java's loopback is not what the sandbox knows as localhost.
  const java = [env.JAVA_TOOL_OPTIONS, '-Djava.net.preferIPv4Stack=true'].filter(Boolean).join(' ');
  const own = { ...(await furnishScratch(scratch, home, paths.readable, env)), JAVA_TOOL_OPTIONS: java };

  const { wrapCommandWithSandboxMacOS } = await import(
    '@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js'
  );
  const wrapped = outsideAnyProject(() =>
    wrapCommandWithSandboxMacOS({
      command: [...exportLines(own), `exec ${[command, ...args].map(shellQuoted).join(' ')}`].join('\n'),
      binShell: '/bin/sh',
      needsNetworkRestriction: ports !== 'all',
      allowLocalBinding: true,
      allowUnixSockets: [scratch, ...(paths.isWritable ? [root] : [])],
      // Go's programs check certificates through a service of the system's, which can itself reach any address.
      enableWeakerNetworkIsolation: ports === 'all',
      readConfig: {
        denyOnly: [...PERSONAL, KEYCHAINS, realOrSame(home), realOrSame(homedir()), realOrSame(tmpdir()), ...hidden],
        allowWithinDeny: [root, ...written, ...shown],
      },
      writeConfig: { allowOnly: written, denyWithinAllow: [...hidden, ...paths.locked] },
    }),
  );
  if (!wrapped.includes(BEFORE_FILES)) throw new Error('sandbox-runtime wrote a profile that Offshoot does not know.');
  const more = [...FOR_SHELLS, ...(ports === 'all' ? WHOLE_NETWORK : await closedPorts(ports))];
  const script = wrapped.replace(BEFORE_FILES, () => `\n${more.join('\n')}${BEFORE_FILES}`);
  return { ...options, command: '/bin/sh', args: ['-c', `exec ${script}`], env, scratch };
}

/** Names are looked up through these services. */
const WHOLE_NETWORK = [
  '(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration") (global-name "com.apple.SystemConfiguration.configd"))',
  '(allow system-socket)',
];

/** A command shares the Mac's loopback, and may use it for servers of its own. So those that are there already are closed to it. */
async function closedPorts(open: number[]): Promise<string[]> {
  const closed = (await listeningPorts()).filter((port) => !open.includes(port));
  return closed.map((port) => `(deny network-outbound (remote ip "localhost:${port}"))`);
}

/** The library forbids names such as `.idea` and `.git/config` anywhere below our own folder, which is where worktrees are. */
function outsideAnyProject<T>(work: () => T): T {
  const { cwd } = process;
  // Not `chdir`, which would also move the file operations that are under way in other threads.
  process.cwd = (): string => '/private/var/empty';
  try {
    return work();
  } finally {
    process.cwd = cwd;
  }
}
