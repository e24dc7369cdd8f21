// How each contender is started. `prepare` gives its command, what the model must know of it, and how to read its output.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { check, promptOf } from '../workload.mjs';

export const ROOT = join(import.meta.dirname, '../..');
export const OFFSHOOT = [process.execPath, join(ROOT, 'dist/src/frontends/cli/main.js')];
const AGENTS = join(ROOT, 'test/agents/node_modules');
const PLATFORM = `${process.platform}-${process.arch}`;

export const script = (name, spec) => [
  process.execPath,
  join(import.meta.dirname, `${name}.mjs`),
  JSON.stringify(spec),
];

export function put({ cwd }, name, text) {
  writeFileSync(join(cwd, name), text);
  return join(cwd, name);
}

export const configOf = ({ url, concurrency, config }) => ({
  models: { default: { baseUrl: url, model: 'bench' } },
  tools: [join(import.meta.dirname, 'offshoot-tools.mjs')],
  concurrency,
  ...config,
});

const plain = (title, name, streams) => ({
  title,
  prepare: (spec) => ({ words: script(name, { ...spec, streams }), plan: { streams } }),
});

const library = (spec) => ({
  words: script('offshoot', { ...spec, config: configOf(spec) }),
  plan: { streams: true, ...(spec.historyBytes && { delegation: { name: 'subagent', args: { provider: 'fork' } } }) },
  env: spec.profile && {
    BENCH_PROFILE: spec.profile,
    NODE_OPTIONS: `--require "${join(ROOT, 'bench/harness/profile.cjs')}"`,
  },
});

function commandLine(spec, place, flags = []) {
  const tasks = Array.from({ length: spec.children }, (_, id) =>
    JSON.stringify({ prompt: promptOf('child', id, spec.promptBytes) }),
  );
  const config = put(place, 'config.json', JSON.stringify(configOf(spec)));
  return {
    words: [...OFFSHOOT, 'run', put(place, 'tasks.jsonl', tasks.join('\n')), '--config', config, '--json', ...flags],
    read(stdout) {
      const results = stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
      for (const { index, output, diagnostic } of results) check(index, output, diagnostic);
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
  const words = [
    join(AGENTS, `node-${PLATFORM}/bin/node`),
    join(AGENTS, '.bin/dsh'),
    '--profile',
    'headless',
    '--patch',
    file,
  ];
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
  'agents-sdk': plain('OpenAI Agents SDK', 'agents-sdk', true),
  'ai-sdk': plain('Vercel AI SDK', 'ai-sdk', true),
  'agents-sdk-whole': plain('OpenAI Agents SDK, not streaming', 'agents-sdk', false),
  'ai-sdk-whole': plain('Vercel AI SDK, not streaming', 'ai-sdk', false),
  dsh: { title: 'dsh subagents', prepare: dsh, needsAgents: true },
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
