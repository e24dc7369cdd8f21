import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Login } from '../../src/contract/backend.js';
import type { AgentSpec } from '../external/types.js';
import type { Account } from './protocol.js';
import { claudeFolder, userSettings } from './settings.js';

/** Each cloud's switches, and the variables that give its region and its credentials. */
const CLOUDS: [switches: string[], variables: string[]][] = [
  [['BEDROCK', 'MANTLE', 'ANTHROPIC_AWS'], ['AWS_\\w+']],
  [
    ['VERTEX', 'ANTHROPIC_GOOGLE_CLOUD'],
    [
      'CLOUD_ML_REGION',
      'VERTEX_REGION_\\w+',
      'GOOGLE_(APPLICATION_CREDENTIALS|CLOUD_\\w+)',
      'GCLOUD_PROJECT',
      'CLOUDSDK_\\w+',
    ],
  ],
  [['FOUNDRY'], ['AZURE_\\w+', '(IDENTITY|MSI)_(ENDPOINT|HEADER|SECRET)']],
];

/** A switch is often in the user's settings, while the credentials are in their shell. */
export async function cloudVariables(env: Record<string, string>): Promise<string[]> {
  const all = { ...env, ...userSettings(env).env };
  const isOn = (name: string): boolean => /^(1|true|yes|on)$/i.test(String(all[`CLAUDE_CODE_USE_${name}`]).trim());
  return CLOUDS.flatMap(([switches, variables]) => (switches.some(isOn) ? variables : []));
}

export const isRenewingLogin = ({ env }: AgentSpec): boolean =>
  existsSync(join(claudeFolder(env), '.oauth_refresh.lock'));

/** In Claude Code's own order: a cloud, a bearer token, a key, and only then a subscription. */
export function loginOf(account: Account = {}): Login | undefined {
  const { subscriptionType, tokenSource = 'none', apiKeySource = 'none', apiProvider = 'firstParty' } = account;
  const paid = (name: string): Login => ({ name, subscription: false });
  if (apiProvider !== 'firstParty') return paid(`the ${apiProvider} account`);
  if (tokenSource === 'ANTHROPIC_AUTH_TOKEN') return paid(`the token in ${tokenSource}`);
  if (apiKeySource !== 'none') {
    const unused = tokenSource === 'claude.ai' ? ', not the subscription that it is signed in to' : '';
    return paid(`the API key from ${apiKeySource}${unused}`);
  }
  if (!subscriptionType && !/OAUTH|claude\.ai/.test(tokenSource)) return undefined;
  const name = subscriptionType ?? 'Claude';
  // A Console login and a company's seat can both be billed by use.
  return /API|Enterprise/.test(name)
    ? paid(`the ${name} account`)
    : { name: `the ${name} subscription`, subscription: true };
}
