// How each contender is started. `prepare` gives its command, what the model must know of it, and how to read its output.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AGENTS_NODE, nodeProgram } from '../../scripts/conda.mjs';
import { check, promptOf, ROW_SCHEMA } from '../workload.mjs';

export const ROOT = join(import.meta.dirname, '../..');
export const builtAt = (commit) => join(ROOT, 'bench/node_modules/.earlier', commit);

const rootOf = ({ commit }) => (commit ? builtAt(commit) : ROOT);
const nodeOf = ({ isNewest }) => (isNewest ? nodeProgram(22) : process.execPath);
const packageOf = (spec) => JSON.parse(readFileSync(join(rootOf(spec), 'package.json'), 'utf8'));
export const offshootOf = (spec) => [nodeOf(spec), join(rootOf(spec), packageOf(spec).bin.offshoot)];
export const OFFSHOOT = offshootOf({});
const AGENTS = join(ROOT, 'test/agents/node_modules');
const PLATFORM = `${process.platform}-${process.arch}`;

export const script = (name, spec) => [nodeOf(spec), join(import.meta.dirname, `${name}.mjs`), JSON.stringify(spec)];

export function put({ cwd }, name, text) {
  writeFileSync(join(cwd, name), text);
  return join(cwd, name);
}

export const configOf = ({ url, concurrency, config, isRows }) => ({
  models: { default: { baseUrl: url, model: 'bench' } },
  tools: isRows ? [] : [join(import.meta.dirname, 'offshoot-tools.mjs')],
  concurrency,
  ...config,
});

const plain = (title, name, streams) => ({
  title,
  prepare: (spec) => ({ words: script(name, { ...spec, streams }), plan: { streams } }),
});

/** The same contender, on Node 22 and in its newest version. */
const newest = (title, { prepare }) => ({
  title: `${title}, on Node 22`,
  node: 22,
  prepare: (spec, place) => prepare({ ...spec, isNewest: true }, place),
});

const earlier = (commit, prepare) => ({
  title: `Offshoot at ${commit}`,
  commit,
  prepare: (spec, place) => prepare({ ...spec, commit }, place),
});

const library = (spec) => ({
  words: script('offshoot', { ...spec, config: configOf(spec), library: join(rootOf(spec), 'dist/src/index.js') }),
  plan: { streams: true, ...(spec.historyBytes && { delegation: { name: 'subagent', args: { provider: 'fork' } } }) },
  env: spec.profile && {
    BENCH_PROFILE: spec.profile,
    NODE_OPTIONS: `--require "${join(ROOT, 'bench/harness/profile.cjs')}"`,
  },
});

function commandLine(spec, place, flags = []) {
  const tasks = Array.from({ length: spec.children }, (_, id) =>
    JSON.stringify({ prompt: promptOf(spec.isRows ? 'row' : 'child', id, spec.promptBytes) }),
  );
  const rows = spec.isRows ? ['--no-tools', '--output-schema', JSON.stringify(ROW_SCHEMA)] : [];
  const config = put(place, 'config.json', JSON.stringify(configOf(spec)));
  return {
    words: [
      ...offshootOf(spec),
      'run',
      put(place, 'tasks.jsonl', tasks.join('\n')),
      '--config',
      config,
      '--json',
      ...rows,
      ...flags,
    ],
    read(stdout) {
      const results = stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
      for (const { index, output, structured, diagnostic } of results) check(index, structured ?? output, diagnostic);
      return { checked: new Set(results.map(({ index }) => index)).size };
    },
  };
}

/** dsh has subagents only under a root agent, and reads a file where the others call `lookup`. */
function dsh(spec, place) {
  const patch = [
    { id: 'session-title-llm', disabled: true },
    { id: 'agent-loop', config: { agents: [], maxParallelToolCalls: spec.concurrency } },
  ];
  const overRpc = [
    { id: 'headless-startup', disabled: true },
    { id: 'headless-runner', disabled: true },
    { insert: [{ id: 'sdk', name: join(AGENTS, '@deepseek-ai/dsh-sdk-jsonrpc-server/lib/index.js') }] },
  ];
  const file = put(place, 'patch.yml', JSON.stringify([...patch, ...(spec.historyBytes ? overRpc : [])]));
  const words = [nodeProgram(AGENTS_NODE), join(AGENTS, '.bin/dsh'), '--profile', 'headless', '--patch', file];
  const env = { DEEPSEEK_API_KEY: 'dummy', DEEPSEEK_BASE_URL: spec.url };
  const plan = { tool: 'read', widths: spec.widths ?? [spec.children] };
  if (spec.historyBytes) {
    return {
      words: script('dsh-turns', { ...spec, dsh: words }),
      env,
      plan: { ...plan, delegation: { name: 'subagent_fork' } },
    };
  }
  function read(stdout) {
    check(0, stdout.trim());
    return { checked: 1 };
  }
  return { words: [...words, promptOf('parent', 0)], env, plan, read };
}

const claudeCode = ({ url }, { env }) => ({
  command: join(AGENTS, `@anthropic-ai/claude-code-${PLATFORM}/claude`),
  env: {
    ...env,
    ANTHROPIC_BASE_URL: new URL(url).origin,
    ANTHROPIC_API_KEY: 'dummy',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  },
});

export const CONTENDERS = {
  offshoot: { title: 'Offshoot', prepare: library },
  'offshoot-cli': { title: 'Offshoot, command line', prepare: commandLine },
  'offshoot-22': newest('Offshoot', { prepare: library }),
  'offshoot-47e6219': earlier('47e6219', library),
  'offshoot-5bc993d': earlier('5bc993d', commandLine),
  // The exit status is 1 unless every task has landed.
  'offshoot-merge': { title: 'Offshoot', prepare: (spec, place) => commandLine(spec, place, ['--merge', 'merged']) },
  'offshoot-fresh': {
    title: 'Offshoot, threads: fresh',
    prepare: (spec) => library({ ...spec, config: { threads: 'fresh' } }),
  },
  'offshoot-workflow': {
    title: 'Offshoot, a workflow script',
    prepare: (spec) => ({
      words: script('offshoot-workflow', { ...spec, config: configOf(spec) }),
      plan: { streams: true },
    }),
  },
  floor: plain('Bare HTTP loop (the floor)', 'floor', true),
  // Its scenario starts it, since it calls no model.
  script: { title: 'A script that adds a worktree for each' },
  ripgrep: plain('The floor, with ripgrep as its tool', 'ripgrep', true),
  xsai: plain('xsai', 'xsai', true),
  pi: plain('pi-agent-core 0.73', 'pi', true),
  'pi-1': newest('pi-agent-core 1', plain('', 'pi', true)),
  'ai-sdk-7': newest('Vercel AI SDK 7', plain('', 'ai-sdk', true)),
  'xsai-whole': plain('xsai, not streaming', 'xsai', false),
  'ai-sdk-7-whole': newest('Vercel AI SDK 7, not streaming', plain('', 'ai-sdk', false)),
  'agents-sdk': plain('OpenAI Agents SDK', 'agents-sdk', true),
  'ai-sdk': plain('Vercel AI SDK 6', 'ai-sdk', true),
  'agents-sdk-whole': plain('OpenAI Agents SDK, not streaming', 'agents-sdk', false),
  'ai-sdk-whole': plain('Vercel AI SDK 6, not streaming', 'ai-sdk', false),
  dsh: { title: 'dsh subagents', prepare: dsh, needsAgents: true, node: AGENTS_NODE },
  'claude-direct': {
    title: 'Claude Code, directly',
    needsAgents: true,
    prepare: (spec, place) => ({
      words: script('claude-code', { ...spec, agent: claudeCode(spec, place) }),
      plan: { tool: 'Read' },
    }),
  },
  'claude-offshoot': {
    title: 'Claude Code, through Offshoot',
    needsAgents: true,
    prepare(spec, place) {
      const providers = { claude: { type: 'claude-code', ...claudeCode(spec, place) } };
      return {
        ...library({ ...spec, config: { tools: [], providers, defaultProvider: 'claude' } }),
        plan: { tool: 'Read' },
      };
    },
  },
};
