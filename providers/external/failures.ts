import { stripVTControlCharacters } from 'node:util';
import type { BackendTrouble } from '../../src/contract/backend.js';
import type { TurnOutcome } from '../../src/contract/provider.js';
import type { StopCause } from '../../src/contract/result.js';
import type { ProcessExit } from '../../src/process/spawn.js';
import { MAX_TIMER_MS } from '../../src/util/abort.js';
import { excerpt } from '../../src/util/text.js';
import type { AgentInfo } from './types.js';

export type Failure = Extract<TurnOutcome, StopCause>;

/** The agent cannot work here as it is set up, so another backend may take the task. */
export class Unavailable extends Error {}

export class SessionLost extends Error {}

const MAX_QUOTED_CHARS = 600;
const UNAUTHORISED = /\b40[13]\b|unauthori[sz]ed|authentication|api[ _-]?key|not logged in|credential/i;
/** The first row that matches counts. Vendors say "quota" both of credit and of limits that lift. */
const TROUBLES: [BackendTrouble['kind'], RegExp][] = [
  ['limited', /usage limit\b|hit your .{0,30}limit|retry ?(in\b|delay)/i],
  ['refusing', /\b402\b|quota|usage limits|credit balance|insufficient balance|billing/i],
  ['limited', /\b[45]29\b|rate.?limit|overloaded/i],
  ['down', /\b503\b|ECONNREFUSED|ENOTFOUND|connection (error|failed|refused)|(cannot|unable to) connect/i],
  ['failing', /\b50[024]\b|internal server error/i],
];
const TOO_LONG = /context.(window|length)|prompt is too long|maximum number of tokens|max_output_tokens/i;

export function quote(text: string, keep: 'start' | 'end' = 'start'): string {
  const line = stripVTControlCharacters(text)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  if (line.length <= MAX_QUOTED_CHARS) return line;
  return keep === 'start'
    ? `${excerpt(line, 0, MAX_QUOTED_CHARS)}…`
    : `…${excerpt(line, line.length - MAX_QUOTED_CHARS)}`;
}

/** Sorts a failed model call by its HTTP status or, where the agent hides that, by its words. */
export function modelFailure({ title, login }: AgentInfo, message: string, status?: number | null): Failure {
  const evidence = `${status ?? ''} ${message}`;
  const said = quote(message);
  if (TOO_LONG.test(message)) return cutShort(title, said);
  const [kind] = TROUBLES.find(([, words]) => words.test(evidence)) ?? [];
  // A limit's message may well suggest an API key.
  if (kind !== 'limited' && UNAUTHORISED.test(evidence)) {
    const diagnostic = `${title} is not authorised (${said}); ${login}.`;
    return withTrouble({ stopReason: 'error', diagnostic }, { kind: 'refusing' });
  }
  const failure: Failure = { stopReason: 'error', diagnostic: `${title} failed: ${said}`, unavailable: false };
  return kind ? withTrouble(failure, { kind }) : failure;
}

export const withTrouble = (failure: Failure, trouble: BackendTrouble): Failure => ({
  ...failure,
  unavailable: trouble.kind !== 'failing',
  trouble,
});

/** `resetsAt` is in seconds since 1970, as both Codex and Claude Code give it. */
export function usedUp(failure: Failure, resetsAt: number | undefined): Failure {
  const left = (resetsAt ?? 0) * 1000 - Date.now();
  return withTrouble(failure, { kind: 'limited', retryAfterMs: left > 0 ? Math.min(left, MAX_TIMER_MS) : undefined });
}

export const cutShort = (title: string, said?: string): Failure => ({
  stopReason: 'max-tokens',
  diagnostic: `${title} reached its model's limit on a reply or on the context${said ? ` (${said})` : ''}; ask for less at once.`,
});

export const refused = (title: string, said?: string): Failure => ({
  stopReason: 'refusal',
  diagnostic: `The model behind ${title} declined to answer${said ? ` (${quote(said)})` : ''}; reword the task.`,
});

export const outOfSteps = (title: string): Failure => ({
  stopReason: 'max-steps',
  diagnostic: `${title} reached its own limit on steps; raise that in its settings.`,
});

export const endedEarly = (title: string, how: string): Failure => ({
  stopReason: 'error',
  diagnostic: `${title} ended the turn with no answer (${quote(how)}).`,
});

export function notInstalled({ install }: AgentInfo, command: string): string {
  const fix = install ? `install it with \`${install}\`` : 'install it';
  return `The command ${JSON.stringify(command)} was not found; ${fix}, or set the provider's command to its path.`;
}

export function died(title: string, { code, signal, spawnError }: ProcessExit, tail: string, spoke: boolean): Failure {
  if (spawnError) {
    const diagnostic = `${title} could not be started (${spawnError}); check the provider's command and the task's cwd.`;
    return { stopReason: 'error', diagnostic, unavailable: true };
  }
  const how = signal ? `was killed by ${signal}` : `exited with status ${code}`;
  const said = quote(tail, 'end');
  return {
    stopReason: 'crashed',
    diagnostic: `${title} ${how} ${spoke ? 'in mid-turn' : 'as it started'}${said ? `: ${said}` : '.'}`,
    unavailable: !spoke && !signal,
  };
}
