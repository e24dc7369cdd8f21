// What is protected by its name or content, wherever it is. Letter case is ignored, as some file systems ignore it.
import { basename } from 'node:path';

const named = (...names: string[]): RegExp => new RegExp(`(^|/)(${names.join('|')})(/|$)`, 'i');

/** The files end in `$`, since a folder called `.env` is usually a Python environment. */
const SECRET = named(
  '([^/]*\\.env|\\.env[._-](?![^/]*(example|sample|template|dist|defaults|\\.[cm]?[jt]s)$)[^/]*|\\.envrc|\\.dev\\.vars)$',
  'id_(rsa|dsa|ecdsa|ed25519)(?![^/]*\\.pub$)[^/]*$',
  '[^/]+\\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate)$',
  '[._]netrc|\\.pgpass|\\.pypirc|\\.git-credentials|\\.credentials\\.json|\\.claude\\.json|\\.vault-token',
  '([^/]*[._-])?(credentials|secrets|client[_-]secrets?)\\.(json|ya?ml|toml|ini|xml|csv)$',
  '(client_secret_[^/]*|service[_-]?account([_-]?key)?)\\.json$',
  '(token\\.json|kubeconfig|\\.htpasswd|\\.s3cfg|\\.boto|\\.my\\.cnf)$',
  '\\.(ssh|gnupg|aws|azure|kube)',
  '\\.(docker/config\\.json|codex/auth\\.json|cargo/credentials(\\.toml)?|config/(gh|gcloud))',
);

const STATE = named('\\.offshoot');

/** What git, Offshoot or another agent would later run or obey. */
export const LOCKED_NAMES = [
  ...['.git', '.gitconfig', '.githooks', '.husky'],
  ...['offshoot.yaml', 'offshoot.yml', 'offshoot.json'],
  ...['.claude', '.codex', '.gemini', '.opencode', '.mcp.json'],
];
const LOCKED = named(...LOCKED_NAMES.map((name) => name.replaceAll('.', '\\.')));

/** The header and the start of a body, so that code which only mentions the header can be read. */
const PRIVATE_KEY = /PRIVATE KEY( BLOCK)?-----(\s|\\[rn])+([\w-]+: [^\n]{0,80}\s+){0,3}[A-Za-z0-9+/]{40}/;
const SETTINGS = /(^|\/)(\.npmrc|\.yarnrc\.yml|\.git\/(.+\/)?config)$/i;
/** `https://name@host` names only a user, unless the name is as long as a token. Some hosts put an organisation's there. */
const IN_ADDRESS = /https?:\/\/([^\s/@]*:[^\s/@]*@|[^\s/@]{20,}@(?!bitbucket\.org\/|dev\.azure\.com\/)|[^\s/@]{51,}@)/;
const CREDENTIAL = new RegExp(
  `(_auth|_?authToken|_password)\\s*[=:]\\s*"?[^\\s"$]|${IN_ADDRESS.source}|extraheader`,
  'i',
);

export const isSecretName = (path: string): boolean => SECRET.test(path);
export const isStateName = (path: string): boolean => STATE.test(path);
export const isLockedName = (path: string): boolean => LOCKED.test(path);

/** Settings files that are harmless unless a token was put in them. */
export const isSettings = (path: string): boolean => SETTINGS.test(path);

/** There are too many files to open them all, so only those with a name that private keys go by are read. */
const MAY_BE_KEY = /^[^.]+$|key|secret|credential|account|private|rsa|adminsdk|\.(asc|gpg|crt)$/i;
export const MAX_KEY_BYTES = 65_536;

export const mayHoldSecret = (path: string): boolean => MAY_BE_KEY.test(basename(path)) || isSettings(path);

export const holdsSecret = (path: string, text: string): boolean =>
  PRIVATE_KEY.test(text) || (isSettings(path) && CREDENTIAL.test(text));
