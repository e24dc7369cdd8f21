import type { ModelConfig } from '../config/schema.js';

/** The user's headers, in lower case so that they replace ours. A value read from a file often ends in a line break. */
export function configuredHeaders({ headers = {} }: ModelConfig): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value.trim()]));
}

/** What must not appear in a diagnostic, longest first. A server may echo a token without its `Bearer`, or as JSON. */
export function secretsOf(config: ModelConfig, apiKey: string | undefined): string[] {
  const values = Object.values(configuredHeaders(config)).flatMap((value) => [value, value.replace(/^\w+ +/, '')]);
  const spellings = [apiKey ?? '', ...values].flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]);
  return spellings.filter(({ length }) => length > 3).sort((a, b) => b.length - a.length);
}
