import type { Config } from './schema.js';

const SECRET_NAME = /key|token|secret|passw|credential|auth|cookie|_pat$/i;
const VENDOR_VARIABLE = /_(API_KEY|AUTH_TOKEN|OAUTH_TOKEN)$/;

/** Shorter values, such as the `none` that local servers take for a key, also occur in ordinary text. */
const MIN_LENGTH = 8;

/** Every key, token and password that the config names or holds, longest first, for redaction. */
export function secretsOf(config: Config): string[] {
  const models = Object.values(config.models);
  const servers = Object.values(config.mcpServers);
  const programs = [...Object.values(config.providers).filter((provider) => 'env' in provider), ...servers];
  const passed = Object.values(config.providers).flatMap((provider) => ('passEnv' in provider ? provider.passEnv : []));

  const variables = [
    ...Object.values(config.providers).flatMap(
      (provider) => (provider.type === 'cluster' && provider.passwordEnv) || [],
    ),
    ...models.flatMap(({ apiKeyEnv }) => apiKeyEnv ?? []),
    ...[...config.toolEnv, ...passed].filter((name) => SECRET_NAME.test(name)),
    ...[...JSON.stringify(servers).matchAll(/\$\{(\w+)/g)]
      .map(([, name = '']) => name)
      .filter((name) => SECRET_NAME.test(name)),
    // External agents and AI SDK packages find these without being told.
    ...Object.keys(process.env).filter((name) => VENDOR_VARIABLE.test(name)),
  ];
  const named = [
    ...programs.flatMap(({ env = {} }) => Object.entries(env)),
    ...servers.flatMap(({ headers = {} }) => Object.entries(headers)),
    ...programs.flatMap(({ args = [] }) => flagValues(args)),
  ];
  const urls = [
    ...models.map(({ baseUrl }) => baseUrl),
    ...[...servers, ...Object.values(config.providers)].map((server) => ('url' in server ? server.url : undefined)),
    ...named.map(([, value]) => value),
  ];
  const secrets = [
    ...variables.map((name) => process.env[name] ?? ''),
    ...named.flatMap(([name, value]) => (SECRET_NAME.test(name) ? value.replace(/^(Bearer|Basic) +/i, '') : [])),
    ...urls.flatMap((url) => (url && URL.canParse(url) ? secretsInUrl(new URL(url)) : [])),
  ];
  return [...new Set(secrets.map((secret) => secret.trim()))]
    .filter((secret) => secret.length >= MIN_LENGTH)
    .sort((a, b) => b.length - a.length);
}

/** `--name value` and `--name=value`, as pairs. */
function flagValues(args: string[]): [string, string][] {
  return args.flatMap((arg, index): [string, string][] => {
    const [, name, value = args[index + 1]] = /^(--[^=]+)(?:=(.*))?$/s.exec(arg) ?? [];
    return name && value && !value.startsWith('-') ? [[name, value]] : [];
  });
}

export function secretsInUrl({ password, searchParams }: URL): string[] {
  return [password, ...[...searchParams].flatMap(([name, value]) => (SECRET_NAME.test(name) ? value : []))];
}
