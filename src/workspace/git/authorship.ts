// Who a commit that is meant for people is from, and whether it is signed.
import { pickEnvironment } from '../../process/environment.js';
import { isOwnSetting, type Setting } from './settings.js';

export const OUR_IDENTITY = {
  GIT_AUTHOR_NAME: 'Offshoot',
  GIT_AUTHOR_EMAIL: 'offshoot@localhost',
  GIT_COMMITTER_NAME: 'Offshoot',
  GIT_COMMITTER_EMAIL: 'offshoot@localhost',
};

/** Matches the keys that `authorshipOf` needs to see. */
export const AUTHORSHIP_KEYS = '^((user|author|committer)\\.(name|email)$|commit\\.gpgsign$|gpg\\.)';

/** What a signing program needs in order to find its agent, and to ask for a passphrase. */
const FOR_SIGNING = ['GNUPGHOME', 'GPG_TTY', 'SSH_\\w+', '(WAYLAND_)?DISPLAY', 'XDG_RUNTIME_DIR', 'DBUS_\\w+'];

/** Git's own choices, for where the repository's config names another program. */
const SIGNING_PROGRAMS: Record<string, string> = {
  'gpg.program': 'gpg',
  'gpg.openpgp.program': 'gpg',
  'gpg.x509.program': 'gpgsm',
  'gpg.ssh.program': 'ssh-keygen',
  'gpg.ssh.defaultkeycommand': 'false',
};

export interface Authorship {
  signs: boolean;
  env: Record<string, string>;
  /** For git itself, before its command. */
  flags: string[];
}

/** As git would choose, except that it never makes up an address from the machine's name. */
export function authorshipOf(settings: Setting[]): Authorship {
  const latest = (key: string, among = settings): string | undefined =>
    among.findLast((each) => each.key === key)?.value;
  const identity = Object.entries(OUR_IDENTITY).map(([variable, ours]) => {
    const [, role, field] = variable.toLowerCase().split('_');
    const configured = process.env[variable] || latest(`${role}.${field}`) || latest(`user.${field}`);
    return [variable, configured || (field === 'email' && process.env.EMAIL) || ours];
  });
  const own = settings.filter(isOwnSetting);
  const programs = settings.flatMap((setting) => {
    const usual = !isOwnSetting(setting) && SIGNING_PROGRAMS[setting.key];
    return usual ? ['-c', `${setting.key}=${latest(setting.key, own) ?? usual}`] : [];
  });
  return {
    signs: !/^(false|no|off|0|)$/i.test(latest('commit.gpgsign') ?? ''),
    env: { ...pickEnvironment(FOR_SIGNING), ...Object.fromEntries(identity) },
    flags: ['-c', 'i18n.commitEncoding=UTF-8', ...programs],
  };
}
