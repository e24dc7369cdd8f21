const BASE = [
  ...['PATH', 'HOME', 'USER', 'LOGNAME', 'SHELL', 'LANG', 'LANGUAGE', 'LC_\\w+', 'TZ', 'TMPDIR', 'TMP', 'TEMP'],
  ...['XDG_(CONFIG|DATA|CACHE|STATE)_HOME'],
  // Without these, Windows programs cannot find their libraries, their shell or their user's folders.
  ...['SYSTEMROOT', 'SYSTEMDRIVE', 'WINDIR', 'COMSPEC', 'PATHEXT', 'USERPROFILE', 'USERNAME', 'HOMEDRIVE', 'HOMEPATH'],
  ...['APPDATA', 'LOCALAPPDATA', 'PROGRAMDATA', 'PROGRAMFILES', 'PROGRAMFILES\\(X86\\)', 'PROCESSOR_ARCHITECTURE'],
];

const CERTIFICATES = ['NODE_EXTRA_CA_CERTS', 'SSL_CERT_(FILE|DIR)'];
const NETWORK = ['(HTTPS?|ALL|NO)_PROXY', ...CERTIFICATES];

const variablesWhere = (isWanted: (name: string) => boolean): Record<string, string> =>
  Object.fromEntries(Object.entries(process.env as Record<string, string>).filter(([name]) => isWanted(name)));

export const namedEnvironment = (names: string[]): Record<string, string> =>
  variablesWhere((name) => names.includes(name));

export function pickEnvironment(patterns: readonly string[]): Record<string, string> {
  const wanted = new RegExp(`^(?:${patterns.join('|')})$`, 'i');
  return variablesWhere((name) => wanted.test(name));
}

/** What any program needs in order to run. It holds no key. */
export const baseEnvironment = (): Record<string, string> => pickEnvironment(BASE);

/** What a program needs besides in order to reach a model. A proxy's address may hold a password. */
export const networkEnvironment = (): Record<string, string> => pickEnvironment(NETWORK);

/** The paths of the certificates that the user's programs trust. */
export const certificateEnvironment = (): Record<string, string> =>
  pickEnvironment([...CERTIFICATES, '(REQUESTS|CURL)_CA_BUNDLE', '(GIT_SSL|CARGO_HTTP)_CAINFO', 'PIP_CERT']);
