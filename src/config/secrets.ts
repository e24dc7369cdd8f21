import type { Config } from './schema.js';
import { VARIABLE } from './variables.js';

/** Not an author, a count of tokens, or where a key is kept: their values occur in ordinary text. */
const SECRET_NAME =
  /^(?!.*[_-](file|path|dir)$).*(key|token(?!s)|secret|passw|credential|auth(?!or(?!i[sz]))|cookie|_pat$)/i;
const VENDOR_VARIABLE =
  /_(API_KEY|AUTH_TOKEN|OAUTH_TOKEN)$|^(GH|GITHUB)_(ENTERPRISE_)?TOKEN$|^(CODEX|AWS|AZURE|CLOUDSDK|CLAUDE_CODE)_\w*(TOKEN|TOKEN_BEDROCK|SECRET|ACCESS_KEY|PASSWORD|PASSPHRASE)$/;
/** Of ours, agents and servers get these without being told, and a key may be part of the value. */
const COMPOUND_VARIABLE = /^((HTTPS?|ALL)_PROXY|(ANTHROPIC|OPENAI|DEEPSEEK)_BASE_URL|OPENCODE_CONFIG_CONTENT)$/i;

/** A header may say who calls. That name is no secret, and is part of most paths. */
const LOGIN_NAME = /^(USER|USERNAME|LOGNAME)$/;
/** A long word with a digit in it, which is no address. */
const LOOKS_LIKE_KEY = /^(?!\w+:\/\/)(?=.*\d)\S{12,}$/;

/** Shorter values, such as the `none` that local servers take for a key, also occur in ordinary text. */
const MIN_LENGTH = 8;

/** Every key, token and password that the config names or holds, longest first, for redaction. */
export function secretsOf(config: Config): string[] {
  const models = Object.values(config.models);
  const headers = models.flatMap(({ headers = {} }) => Object.entries(headers));
  const servers = Object.values(config.mcpServers);
  const providers = Object.values(config.providers);
  const programs = [...providers.filter((provider) => 'env' in provider), ...servers];
  const passed = providers.flatMap((provider) => ('passEnv' in provider ? provider.passEnv : []));

  const variables = [
    ...providers.flatMap((provider) => (provider.type === 'cluster' && provider.passwordEnv) || []),
    ...models.flatMap(({ apiKeyEnv }) => apiKeyEnv ?? []),
    ...headers.flatMap(([, value]) => variablesIn(value)).filter((name) => !LOGIN_NAME.test(name)),
    // External agents and AI SDK packages find these without being told.
    ...Object.keys(process.env).filter((name) => VENDOR_VARIABLE.test(name)),
  ];
  const given = [
    ...[...config.toolEnv, ...passed],
    ...Object.keys(process.env).filter((name) => COMPOUND_VARIABLE.test(name)),
  ];
  const named = [
    ...given.map((name): [string, string] => [name, process.env[name] ?? '']),
    ...headers,
    ...[...JSON.stringify(servers).matchAll(VARIABLE)].map(([written, name = '']): [string, string] => [name, written]),
    ...programs.flatMap(({ env = {} }) => Object.entries(env)),
    ...servers.flatMap(({ headers = {} }) => Object.entries(headers)),
    ...programs.flatMap(({ args = [] }) => flagValues(args)),
  ].flatMap(([name, value]): [string, string][] => [[name, filled(value)], ...jsonValues(value)]);
  const urls = [
    ...models.map(({ baseUrl }) => baseUrl),
    ...[...servers, ...providers].map((server) => ('url' in server ? server.url : undefined)),
    ...named.map(([, value]) => value),
    ...programs.flatMap(({ args = [] }) => args),
  ];
  const secrets = [
    ...variables.map((name) => process.env[name] ?? ''),
    ...named.flatMap(([name, value]) => (SECRET_NAME.test(name) ? value.replace(/^(Bearer|Basic) +/i, '') : [])),
    // Any other value, such as an app's title, may also occur in ordinary text.
    ...headers.flatMap(([, value]) => filled(value).split(/\s+/)).filter((word) => LOOKS_LIKE_KEY.test(word)),
    ...urls.flatMap((url) => (url && URL.canParse(url) ? secretsInUrl(new URL(url)) : [])),
  ];
  return [...new Set(secrets.map((secret) => secret.trim()))]
    .filter((secret) => secret.length >= MIN_LENGTH)
    .sort((a, b) => b.length - a.length);
}

function flagValues(args: string[]): [string, string][] {
  return args.flatMap((arg, index): [string, string][] => {
    const [, name, value = args[index + 1]] = /^(--[^=]+)(?:=(.*))?$/s.exec(arg) ?? [];
    return name && value && !value.startsWith('-') ? [[name, value]] : [];
  });
}

const variablesIn = (text: string): string[] => [...text.matchAll(VARIABLE)].map(([, name = '']) => name);

const filled = (text: string): string =>
  text.replace(VARIABLE, (_, name, fallback = '') => process.env[name] || fallback);

const jsonValues = (text: string): [string, string][] =>
  [...text.matchAll(/"([\w-]+)"\s*:\s*"([^"\\]+)"/g)].map(([, name = '', value = '']) => [name, value]);

export function secretsInUrl({ password, searchParams }: URL): string[] {
  return [password, ...[...searchParams].flatMap(([name, value]) => (SECRET_NAME.test(name) ? value : []))];
}

export const writtenHeaders = ({ models }: Config): string[] =>
  Object.values(models)
    .flatMap(({ headers = {} }) => Object.entries(headers))
    .flatMap(([name, value]) => (/^((Bearer|Basic) +)?\$\{\w+\}$/i.test(value) ? [] : name));
