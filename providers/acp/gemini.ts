import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { pathsIn, readIfThere } from '../../src/util/files/io.js';
import { realOrSame } from '../../src/util/files/paths.js';
import { SERVER_NAME } from '../external/delegation.js';
import { homeOf, readSettings, scratchFile } from '../external/files.js';
import { isConfined } from '../external/sandbox.js';
import { writeHome } from './gemini-effort.js';
import { readEnding, telemetryEnv, telemetryFolder } from './gemini-record.js';
import type { Preset } from './preset.js';

const rule = (tools: string | string[], decision: string, priority: number): string =>
  `[[rule]]\ntoolName = ${JSON.stringify(tools)}\ndecision = "${decision}"\npriority = ${priority}\n`;

/** Our policy takes the place of the user's, so what theirs denies is copied into it, above all of our rules. */
async function usersDenials(folder: string): Promise<string> {
  const files = pathsIn(join(folder, 'policies')).filter((file) => file.endsWith('.toml'));
  const rules = files.flatMap((file) => readIfThere(realOrSame(file)).split(/^(?=[ \t]*\[\[)/m));
  const denials = rules.filter((each) => /^\s*\[\[rule\]\].*^\s*decision\s*=\s*["']deny["']/ms.test(each));
  const { tools } = await readSettings<{ tools: { exclude?: string[] } }>(join(folder, 'settings.json'));
  return [
    ...denials.map((each) => each.replace(/^\s*priority\s*=.*/m, 'priority = 999')),
    ...(tools?.exclude?.length ? [rule(tools.exclude, 'deny', 999)] : []),
  ].join('\n');
}

/** What it needs of its folder in the user's home, when it is confined. */
const READABLE = ['settings.json', 'google_accounts.json', 'GEMINI.md', '.env'];
const STATE_FOLDERS = ['tmp/', 'history/'];
const WRITABLE = [...STATE_FOLDERS, 'oauth_creds.json'];
const LOGINS = ['settings.json', 'google_accounts.json', '.env', 'oauth_creds.json'];

export const gemini: Preset = {
  metering: 'each-call',
  overheadTokens: 8000,
  takesModel: true,
  erasesTurns: true,
  record: (spec, _sessionId, _since, used) => readEnding(spec, used),

  async launch(spec) {
    const { settings, tools, model, effort, persona, env } = spec;
    const args = settings.args ?? [];
    // A tool that is denied outright is not shown to the model.
    const allowed = [...tools, ...(spec.delegation?.tools ?? []).map(({ name }) => `mcp_${SERVER_NAME}_${name}`)];
    const inHome = (name: string): string => join(env.GEMINI_CLI_HOME ?? homeOf(spec), '.gemini', name);
    const ours = rule('*', 'deny', 997) + (allowed.length > 0 ? rule(allowed, 'allow', 998) : '');
    const policy = ours + (await usersDenials(inHome('')));
    await mkdir(telemetryFolder(spec));
    const ownHome = join(spec.scratch, 'home');
    const ownFolder = join(ownHome, '.gemini');
    if (effort) {
      // Its sessions are in these, and must outlast the scratch folder.
      for (const name of STATE_FOLDERS) await mkdir(inHome(name), { recursive: true });
      const shared = isConfined(spec) ? [...READABLE, ...WRITABLE].map(inHome) : pathsIn(inHome(''));
      await writeHome(ownFolder, inHome('settings.json'), shared, effort, model);
    }
    return {
      args: [
        ...(model ? withoutModel(args) : args),
        ...(args.some((arg) => /^--(experimental-)?acp$/.test(arg)) ? [] : ['--acp']),
        ...(model ? [`--model=${model}`] : []),
        `--policy=${await scratchFile(spec, 'policy.toml', policy)}`,
        `--allowed-mcp-server-names=${spec.delegation ? SERVER_NAME : 'offshoot-none'}`,
        '--extensions=none',
      ],
      env: {
        ...telemetryEnv(spec),
        GEMINI_CLI_NO_RELAUNCH: 'true',
        // In a folder that it does not trust, it leaves the project's hooks, servers and .env alone.
        GEMINI_CLI_TRUST_WORKSPACE: env.GEMINI_CLI_TRUST_WORKSPACE ?? 'false',
        ...(effort && { GEMINI_CLI_HOME: ownHome }),
        ...(persona && { GEMINI_SYSTEM_MD: await scratchFile(spec, 'persona.md', persona) }),
      },
      confine: {
        logins: [...LOGINS.map(inHome), ...(effort ? [ownHome] : [])],
        readable: READABLE.map(inHome),
        writable: [...WRITABLE.map(inHome), telemetryFolder(spec), ...(effort ? [ownHome] : [])],
      },
    };
  },
};

const withoutModel = (args: string[]): string[] =>
  args.filter((arg, index) => !/^(-m|--model)(=|$)/.test(arg) && !/^(-m|--model)$/.test(args[index - 1] ?? ''));
