// Rewrites the figures in docs/performance.md, and its chart, from the given results or else all in bench/results.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../contenders/index.mjs';
import { COST } from '../scenarios/common.mjs';
import { SCENARIOS } from '../scenarios/index.mjs';
import { chartOf } from './chart.mjs';
import { merge } from './merge.mjs';
import { casesTable, targetsTable } from './tables.mjs';

const FOLDER = join(ROOT, 'bench/results');
const PAGE = join(ROOT, 'docs/performance.md');
const FIGURES = /(?<=<!-- figures[^>]*-->\n).*(?=<!-- end of figures -->)/s;
/** The other scenarios appear by their targets. `npm run bench` prints all of their figures. */
const HEADLINES = ['real', 'schema', 'cpu'];

const named = process.argv.slice(2);
const files = named.length > 0 || !existsSync(FOLDER) ? named : readdirSync(FOLDER).map((name) => join(FOLDER, name));
if (files.length === 0) {
  console.error('There are no results. Run "npm run bench" first.');
  process.exit(2);
}

const { scenarios, sources } = merge(files.map((file) => JSON.parse(readFileSync(file, 'utf8'))));
const distinct = (of) => new Intl.ListFormat('en').format(new Set(sources.map(of)));
const { dependencies: peers } = JSON.parse(readFileSync(join(ROOT, 'bench/package.json'), 'utf8'));
const { dependencies: agents } = JSON.parse(readFileSync(join(ROOT, 'test/agents/package.json'), 'utf8'));

const parts = [
  `Measured on ${distinct(({ machine }) => machine)}, on ${distinct(({ date }) => date.slice(0, 10))}, at ${distinct(({ commit }) => commit)}. ` +
    `The others are xsai ${peers.xsai}, pi-agent-core ${peers['@mariozechner/pi-agent-core']} and ${peers['@earendil-works/pi-agent-core']}, ` +
    `the OpenAI Agents SDK ${peers['@openai/agents']}, the Vercel AI SDK ${peers.ai} and ${peers['ai-7'].split('@').at(-1)}, ` +
    `dsh ${agents['@deepseek-ai/dsh']} and Claude Code ${agents['@anthropic-ai/claude-code']}.`,
  ...(scenarios.real
    ? ['![CPU a child and children a second, for Offshoot and its peers](images/performance.svg)']
    : []),
  ...HEADLINES.flatMap((name) =>
    scenarios[name] ? [`## ${SCENARIOS[name].title}`, casesTable(name, scenarios[name], COST)] : [],
  ),
  'Each figure is the median of its rounds, with the least and the greatest in brackets.',
  '## Targets',
  targetsTable(scenarios),
];
writeFileSync(
  PAGE,
  readFileSync(PAGE, 'utf8').replace(FIGURES, () => `\n${parts.join('\n\n')}\n\n`),
);
if (scenarios.real) {
  mkdirSync(join(ROOT, 'docs/images'), { recursive: true });
  writeFileSync(join(ROOT, 'docs/images/performance.svg'), chartOf(scenarios.real));
}
const missing = Object.keys(SCENARIOS).filter((name) => !scenarios[name]);
console.error(
  `Wrote docs/performance.md.${missing.length > 0 ? ` It has no figures for: ${missing.join(', ')}.` : ''}`,
);
