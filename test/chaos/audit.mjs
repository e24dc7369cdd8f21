import { allowedAnswers } from './model.mjs';
import { TOOL_FAULTS } from './plan.mjs';

export const repeated = (items) => {
  const seen = new Set();
  return items.filter((item) => seen.has(item) || !seen.add(item));
};

/** A step that was cut off is charged an estimate. One that a kill stopped before it was sent is charged too. */
const CHARGED = { least: 0.99, most: 1.05 };

export const tokensOf = ({ inputTokens, outputTokens }) => inputTokens + outputTokens;
const sum = (usages) => usages.reduce((total, usage) => total + tokensOf(usage), 0);

/**
 * Checks a finished run from outside. `printed` holds each supervisor's results, the last one's being complete;
 * `listed` is what `offshoot list` gives; `effects` are the lines that tools wrote; `usage` is the run's total, and
 * `seen` is the model server's record.
 */
export function audit({ plan, printed, listed, effects, usage, seen }) {
  const final = new Map(printed.at(-1).map((result) => [result.index, result]));
  const charged = tokensOf(usage);
  const written = new Set(effects);
  const healthy = listed.filter(({ label }) => !label.startsWith('faulty'));

  const isRight = ({ label, output, stopReason, diagnostic }) => {
    const [kind, name, fault] = label.split(' ');
    // Three hosts that are killed under one call look, from inside, like a tool that kills its host.
    if (TOOL_FAULTS[fault] === 'timeout' && stopReason === 'crashed') return /3 times.*SIGKILL/.test(diagnostic);
    if (kind === 'faulty') return TOOL_FAULTS[fault].split(' or ').includes(stopReason);
    if (kind !== 'leaf') return allowedAnswers(label).includes(output);
    return output === `<${name} unsure>` || (output === `<${name} wrote>` && written.has(name));
  };

  return {
    'results lost': [
      ...plan.tasks.flatMap(({ label }, index) => (final.has(index) ? [] : label)),
      ...listed.filter(({ stopReason }) => stopReason === null).map(({ label }) => label),
      ...Array(Math.max(0, plan.children - listed.length)).fill('a child that was never started'),
    ],
    'results doubled': [
      ...printed.flatMap((results) => repeated(results.map(({ label }) => label))),
      ...printed
        .flat()
        .filter((result) => !(result.stopReason === 'error' && /HTTP 401/.test(result.diagnostic)))
        .filter((result) => JSON.stringify(result) !== JSON.stringify(final.get(result.index)))
        .map(({ label }) => `${label} changed`),
      ...repeated(listed.map(({ label }) => label)).map((label) => `${label} started twice`),
      ...repeated(effects).map((name) => `${name} wrote twice`),
      ...seen.repaid.map((step) => `${step} paid twice`),
    ],
    'healthy children that did not complete': healthy
      .filter(({ stopReason }) => stopReason !== 'completed')
      .map(({ id, label, stopReason }) => `${id} ${label}: ${stopReason}`),
    'wrong results': [...final.values()]
      .filter((result) => !isRight(result))
      .map(({ label, stopReason, output, diagnostic }) => `${label}: ${stopReason} ${output} ${diagnostic}`),
    'wrong totals': Object.entries({
      "the server's": charged >= CHARGED.least * seen.tokens && charged <= CHARGED.most * seen.tokens,
      "the list's": charged === sum(listed.map((child) => child.usage)),
      "the results'": charged === sum([...final.values()].map((result) => result.treeUsage)),
    }).flatMap(([whose, agrees]) => (agrees ? [] : `${whose} total is not the run's`)),
  };
}
