import { networkEnvironment, pickEnvironment } from '../../process/environment.js';
import { abortOnAny } from '../../util/abort.js';
import { lastWords } from '../../util/text.js';
import { type Git, type Ran, toText } from './git.js';

const WAIT_MINUTES = 10;

/** What git and `gh` need in order to log in. Only they get it. */
const FOR_LOGINS = [
  ...['GH_(?!FORCE_TTY$|DEBUG$)\\w+', 'GITHUB_(ENTERPRISE_)?TOKEN', 'GIT_(SSH|SSL|HTTP|PROXY)\\w*', 'GIT_ASKPASS'],
  ...['SSH_\\w+', 'GCM_\\w+', 'VSCODE_GIT_\\w+', '(WAYLAND_)?DISPLAY', 'XDG_RUNTIME_DIR', 'DBUS_\\w+'],
];

/** Runs a program that talks to a server, with the user's logins and nobody to answer a prompt. It throws if that fails. */
export async function reachOut(
  name: string,
  stopped: AbortSignal | undefined,
  run: (invocation: { env: Record<string, string>; signal: AbortSignal }) => Promise<Ran>,
): Promise<string> {
  const env = {
    ...networkEnvironment(),
    ...pickEnvironment(FOR_LOGINS),
    ...{ GIT_ALLOW_PROTOCOL: 'https:http:ssh:git:file', GIT_TERMINAL_PROMPT: '0', LC_ALL: 'C' },
    ...{ GH_PROMPT_DISABLED: '1', GH_NO_UPDATE_NOTIFIER: '1', NO_COLOR: '1' },
  };
  const over = abortOnAny([stopped]);
  const late = (): void => over.abort(new Error(`${name} gave no answer in ${WAIT_MINUTES} minutes.`));
  const timer = setTimeout(late, WAIT_MINUTES * 60_000);
  const { status, output, failure } = await run({ env, signal: over.signal }).finally(() => {
    clearTimeout(timer);
    over.abort();
  });
  if (status === 0) return toText(output);
  if (failure === 'ENOENT') throw new Error(`${name} is not installed, or not on the PATH.`);
  throw new Error(
    `${name} failed: ${lastWords(failure.replace(/^hint:.*/gm, '').replace(/\/\/[^/\s]*@/g, '//'), 600)}`,
  );
}

/** The remote that the user's branches are pushed to. */
export class Remote {
  private constructor(
    private readonly git: Git,
    readonly name: string,
    /** Of its repository, as its address has it. Nothing unless there are other remotes, and so it may be a fork. */
    readonly owner: string | undefined,
    private readonly signal: AbortSignal | undefined,
  ) {}

  static async of(git: Git, signal: AbortSignal | undefined): Promise<Remote> {
    const settings = await git.settingsLike('^remote\\.(pushdefault|.*\\.url)$');
    const urls = new Map(
      settings.flatMap(({ key, value }) => (key.endsWith('.url') ? [[key.slice(7, -4), value]] : [])),
    );
    const chosen = settings.findLast(({ key }) => key === 'remote.pushdefault')?.value;
    const name = chosen ?? (urls.size === 1 ? [...urls.keys()][0] : 'origin');
    const url = urls.get(name ?? '');
    if (name && url)
      return new Remote(git, name, urls.size > 1 ? /([^/:]+)\/[^/]+\/?$/.exec(url)?.[1] : undefined, signal);
    throw new Error(
      urls.size === 0
        ? 'The repository has no remote. Add one with: git remote add origin URL'
        : `The repository has no remote "${name}". Choose one with: git config remote.pushDefault NAME`,
    );
  }

  /** Its branches' commits by their names, and its default branch. */
  async branches(): Promise<{ tips: Map<string, string>; main: string | undefined }> {
    const url = toText(await this.git.run(['remote', 'get-url', '--push', '--', this.name]));
    const listed = await this.run('ls-remote', ['--symref', '--', url, 'HEAD', 'refs/heads/*']);
    const tips = Array.from(
      listed.matchAll(/^([\da-f]+)\trefs\/heads\/(.*)$/gm),
      ([, tip = '', name = '']) => [name, tip] as const,
    );
    return { tips: new Map(tips), main: /^ref: refs\/heads\/(.*)\tHEAD$/m.exec(listed)?.[1] };
  }

  /** It never forces. With `isTrial`, it only finds out whether it may. */
  async push(commit: string, branch: string, isTrial = false): Promise<void> {
    const flags = ['--no-force', '--no-follow-tags', '--no-verify', '--recurse-submodules=no', '--no-signed'];
    try {
      await this.run('push', [
        ...flags,
        ...(isTrial ? ['--dry-run'] : []),
        '--',
        this.name,
        `${commit}:refs/heads/${branch}`,
      ]);
    } catch (error) {
      if (!/\((fetch first|non-fast-forward)\)/.test(String(error))) throw error;
      throw new Error(
        `${this.name}/${branch} has commits that yours lacks, and Offshoot never forces a push. ` +
          `Bring them in, as with git fetch ${this.name} ${branch}:${branch}, or use another branch.`,
      );
    }
  }

  private run(command: string, args: string[]): Promise<string> {
    return reachOut(`git ${command}`, this.signal, (invocation) => this.git.tryRun([command, ...args], invocation));
  }
}
