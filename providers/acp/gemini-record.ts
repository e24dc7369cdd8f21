import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { parseObject } from '../../src/models/schema/json-in-text.js';
import type { AgentSpec } from '../external/types.js';
import type { TurnRecord } from './preset.js';

interface Reply {
  input_token_count: number;
  output_token_count: number;
  role?: string;
  finish_reasons?: string[];
}

const STOP_REASONS: Record<string, TurnRecord['stopReason']> = { length: 'max_tokens', content_filter: 'refusal' };
const POLL_MS = 100;
const MAX_WAIT_MS = 5000;

/** Over ACP, Gemini CLI ends a cut or blocked reply as it does a whole one. Only its telemetry tells them apart. */
export const telemetryFolder = ({ scratch }: AgentSpec): string => join(scratch, 'telemetry/');

export const telemetryEnv = (spec: AgentSpec): Record<string, string> => ({
  GEMINI_TELEMETRY_ENABLED: 'true',
  GEMINI_TELEMETRY_TARGET: 'local',
  GEMINI_TELEMETRY_OUTFILE: join(telemetryFolder(spec), 'log'),
  GEMINI_TELEMETRY_LOG_PROMPTS: 'false',
});

/** The log is written once a second, so this waits for the turn's last reply, whose tokens add up to `used`. */
export async function readEnding(spec: AgentSpec, used: number): Promise<TurnRecord | undefined> {
  for (const deadline = performance.now() + MAX_WAIT_MS; performance.now() < deadline; await delay(POLL_MS)) {
    const text = await readFile(join(telemetryFolder(spec), 'log'), 'utf8').catch(() => '');
    const reply = text
      .split(/^(?=\{)/m)
      .filter((entry) => entry.includes('"gemini_cli.api_response"'))
      .map((entry) => parseObject(entry)?.attributes as Reply | undefined)
      .findLast((each) => each?.role === 'main' && each.input_token_count + each.output_token_count === used);
    if (reply) return { stopReason: reply.finish_reasons?.map((reason) => STOP_REASONS[reason]).find(Boolean) };
  }
  return undefined;
}
