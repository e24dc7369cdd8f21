// This folder runs inside the engine, beside the script. The script may tamper with it, so no limit is kept here.
import { type Bridge, type Delivery, type Script, type Start, THROWING } from '../../../src/contract/script.js';
import { limitBuiltIns } from './built-ins.js';
import { Calls } from './calls.js';
import { combinators, copy } from './combinators.js';
import { installIntl } from './intl.js';

type Options = Record<string, unknown>;
type Place = { script: Script; line: number };

const isObject = (value: unknown): value is Options => typeof value === 'object' && value !== null;

function show(value: unknown): string {
  try {
    return isObject(value) && !(value instanceof Error) ? JSON.stringify(value) : String(value);
  } catch {
    return Object.prototype.toString.call(value);
  }
}

const nameOf = (place: Place | undefined): string | undefined => place && `${place.script.shownAs}, line ${place.line}`;

/** Gives the function that takes the thread's messages: a `Start`, and then each `Delivery`. */
export function install(bridge: Bridge): (json: string) => void {
  const calls = new Calls(bridge);
  const { parse, stringify } = JSON;
  const scripts = new Map<string, Script>();
  const droppedAt = new Set<string>();
  let thrown: { value: unknown; place: Place } | undefined;

  /** What differs between a script and one that it runs. A script may declare any of these names for itself. */
  function ownGlobals(script: Script, args: unknown, outer: { phase?: string } | undefined): Options {
    const current = { phase: outer?.phase };
    const start = (whole: boolean) => async (prompt: unknown, given?: unknown) => {
      const { phase = current.phase, ...options } = isObject(given) ? given : {};
      const title = phase === undefined || phase === null ? undefined : String(phase);
      return calls.make({ type: 'agent', prompt: show(prompt), options, phase: title, whole });
    };
    return {
      args,
      agent: Object.assign(start(false), { result: start(true) }),
      phase(title: unknown): void {
        current.phase = String(title);
      },
      async workflow(named: unknown, passed?: unknown): Promise<unknown> {
        if (outer) throw new Error('workflow() cannot be called from a script that workflow() started.');
        const source = isObject(named) ? { scriptPath: String(named.scriptPath) } : { name: String(named) };
        return copy(await run((await calls.make({ type: 'script', source })) as Script, copy(passed), current));
      },
      [THROWING](line: number, value: unknown): unknown {
        thrown = { value, place: { script, line } };
        return value;
      },
    };
  }

  async function run(script: Script, args: unknown, outer?: { phase?: string }): Promise<unknown> {
    const own = ownGlobals(script, args, outer);
    if (!outer) Object.assign(globalThis, own);
    scripts.set(script.name, script);
    const compiled = bridge.compile(`(${Object.keys(own)}) => async function () {${script.body}\n}`, script.name);
    if (typeof compiled !== 'function') throw compiled;
    return compiled(...Object.values(own))();
  }

  function placeOf(error: unknown): Place | undefined {
    const frames = String(isObject(error) ? error.stack : '').matchAll(/^\s*at (?:.*? \()?(.*):(\d+):\d+\)?$/gm);
    for (const [, name = '', line] of frames) {
      const script = scripts.get(name);
      if (script) return { script, line: Number(line) };
    }
    return thrown && thrown.value === error ? thrown.place : undefined;
  }

  /** The script goes on, so a bug in a stage would otherwise show only as a list of nulls. Once for each line. */
  function dropped(where: string, error: unknown): void {
    const place = nameOf(placeOf(error)) ?? 'the script';
    if (droppedAt.has(place) || calls.isAgentFailure(error)) return;
    droppedAt.add(place);
    bridge.note(`It went on after a throw in ${where}: ${place}: ${show(error).slice(0, 500)}`);
  }

  function begin({ args, maxItems, tokenCap, ...script }: Start): void {
    const log = (...values: unknown[]): void => bridge.log(values.map(show).join(' '));
    Object.assign(globalThis, combinators(maxItems, dropped), calls.timers(dropped), {
      log,
      console: { log, info: log, debug: log, warn: log, error: log },
      budget: {
        total: tokenCap,
        spent: () => calls.tokens,
        remaining: () => Math.max(0, (tokenCap ?? Number.POSITIVE_INFINITY) - calls.tokens),
      },
      async merge(first: unknown, second?: unknown): Promise<unknown> {
        const listed = second === undefined ? undefined : [first].flat().filter(Boolean);
        const agents = listed?.map((each) => String(isObject(each) ? each.id : each));
        return calls.make({ type: 'merge', agents, options: (second ?? first) as Options });
      },
    });
    run(script, args)
      .then((value) => {
        calls.requireAwaited();
        bridge.returned(stringify(copy(value)) ?? 'null');
      })
      .catch((error) => {
        const place = placeOf(error);
        const written = place?.script.text.split('\n')[place.line - 1]?.trim().slice(0, 200);
        bridge.threw(`${nameOf(place) ?? script.shownAs}: ${show(error)}${written ? ` (in: ${written})` : ''}`);
      });
  }

  installIntl(bridge);
  calls.watchRaces();
  limitBuiltIns();
  return (json) => {
    const message: Start | Delivery = parse(json);
    if ('body' in message) begin(message);
    else calls.settle(message);
  };
}
