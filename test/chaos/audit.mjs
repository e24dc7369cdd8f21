import { expectedAnswer } from './model.mjs';
import { TOOL_FAULTS } from './plan.mjs';

const repeated = (items) => {
  const seen = new Set();
  return items.filter((item) => seen.has(item) || !seen.add(item));
};

/**
 * Checks a finished run from outside. `printed` holds each supervisor's results, the last one's being complete;
 * `listed` is what `offshoot list` gives; `effects` are the lines that tools wrote.
 */
export function audit({ plan, printed, listed, effects, repaid }) {
  const final = new Map(printed.at(-1).map((result) => [result.index, result]));
  const written = new Set(effects);
  const healthy = listed.filter(({ label }) => !label.startsWith('faulty'));

  const isRight = ({ label, output, stopReason }) => {
    const [kind, name, fault] = label.split(' ');
    if (kind === 'faulty') return TOOL_FAULTS[fault].includes(stopReason);
    if (kind !== 'leaf') return output === expectedAnswer(label);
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
        .filter((result) => JSON.stringify(result) !== JSON.stringify(final.get(result.index)))
        .map(({ label }) => `${label} changed`),
      ...repeated(listed.map(({ label }) => label)).map((label) => `${label} started twice`),
      ...repeated(effects).map((name) => `${name} wrote twice`),
      ...repaid.map((step) => `${step} paid twice`),
    ],
    'healthy children that did not complete': healthy
      .filter(({ stopReason }) => stopReason !== 'completed')
      .map(({ id, label, stopReason }) => `${id} ${label}: ${stopReason}`),
    'wrong results': [...final.values()]
      .filter((result) => !isRight(result))
      .map(({ label, stopReason, output, diagnostic }) => `${label}: ${stopReason} ${output} ${diagnostic}`),
  };
}
