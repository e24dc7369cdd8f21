import type { Runtime } from '../../../contract/runtime.js';
import { oneLine, terminalSafe } from './text.js';

const LOOK_MS = 1000;

/**
 * Passes on what scripts log. Says once what each agent bills, and which provider's own limit holds the run below its concurrency. Call what this
 * returns when the run is over.
 */
export function giveNotices(runtime: Pick<Runtime, 'on' | 'holdups'>, say: (line: string) => void): () => void {
  const said = new Set<string>();
  const sayOnce = (line: string): void => {
    if (!said.has(line)) say(oneLine(line, 300));
    said.add(line);
  };
  const forget = runtime.on('subagent/login', ({ provider, login }) => sayOnce(`${provider} bills ${login.name}.`));
  const forgetLog = runtime.on('subagent/log', ({ text }) => say(terminalSafe(text)));
  const timer = setInterval(() => {
    for (const holdup of runtime.holdups()) if (holdup.endsWith('.concurrency)')) sayOnce(`${holdup}.`);
  }, LOOK_MS).unref();
  return () => {
    forget();
    forgetLog();
    clearInterval(timer);
  };
}
