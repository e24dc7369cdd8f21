import type { Logger } from 'pino';
import * as z from 'zod';
import type { Effort } from '../contract/model.js';
import { duration, strictObject } from '../contract/parse.js';
import {
  budgetSchema,
  effortSchema,
  maxDepthSchema,
  networkSchema,
  oneOrMore,
  runBudgetSchema,
  sandboxSchema,
} from '../contract/request.js';
import type { AnyTool } from '../contract/tool.js';
import { defaultApi } from './api.js';
import { headersSchema } from './headers.js';

const name = z.string().min(1);
const count = z.int().positive();
const perMillion = z.number().nonnegative();
const strings = z.record(z.string(), z.string());

const rates = {
  input: perMillion,
  output: perMillion,
  cachedInput: perMillion.optional(),
  cacheWrite: perMillion.optional(),
  cacheWrite1h: perMillion.optional(),
};

export const priceSchema = strictObject({
  ...rates,
  longContext: z.array(strictObject({ above: count, ...rates })).optional(),
  webSearch: z.number().nonnegative().optional(),
  fileSearch: z.number().nonnegative().optional(),
});

export const modelSchema = strictObject({
  api: z.enum(['openai-chat', 'openai-responses', 'anthropic', 'ai-sdk']).optional(),
  model: name,
  baseUrl: z.url({ protocol: /^https?$/ }).optional(),
  apiKeyEnv: name.optional(),
  /** More headers for each request. Their values are secrets. */
  headers: headersSchema.optional(),
  effort: effortSchema.optional(),
  /** For `ai-sdk`: the provider's package, or a module of the user's. */
  package: name.optional(),
  price: priceSchema.optional(),
  maxOutputTokens: count.optional(),
  contextWindow: count.optional(),
  /** More fields for each request's body, such as `temperature`. */
  options: z.record(z.string(), z.json()).optional(),
  /** How long a connection may stay silent before the call is retried. */
  stallTimeout: duration.default(300_000),
  maxRetries: z.int().nonnegative().default(4),
}).transform((model) => ({ ...model, api: model.api ?? defaultApi(model) }));

export const redisUrl = z.url({ protocol: /^rediss?$/, error: 'Expected a redis:// or rediss:// address' });

const anyProvider = {
  description: z.string().optional(),
  model: name.optional(),
  effort: effortSchema.optional(),
  concurrency: count.optional(),
  fallback: z.array(name).default([]),
};

const externalProvider = {
  ...anyProvider,
  command: name.optional(),
  args: z.array(z.string()).optional(),
  env: strings.default({}),
  /** Variables of our environment that the agent gets besides its vendor's own. */
  passEnv: z.array(name).default([]),
  price: priceSchema.optional(),
  sandbox: z.literal('provider-managed').optional(),
};

export const providerSchema = z.discriminatedUnion('type', [
  strictObject({ type: z.literal('spawn'), ...anyProvider }),
  strictObject({ type: z.literal('fork'), ...anyProvider }),
  strictObject({ type: z.literal('codex'), ...externalProvider }),
  strictObject({ type: z.literal('claude-code'), ...externalProvider }),
  strictObject({
    type: z.literal('acp'),
    ...externalProvider,
    command: name,
    /** Which agent it is, where the command does not show that. */
    preset: z.enum(['opencode', 'gemini', 'offshoot', 'none']).optional(),
    /** With `files-only`, an agent with no preset is confined, although its commands keep the network and its key. */
    sandbox: z.enum(['provider-managed', 'files-only']).optional(),
    /** Folders that the agent keeps its own state in, and may write although it is confined. */
    writable: z.array(name).optional(),
  }),
  strictObject({
    type: z.literal('cluster'),
    ...anyProvider,
    url: redisUrl,
    passwordEnv: name.optional(),
    /** The provider that tasks run on at the worker, and the worker's own tools that they need or filter. */
    provider: name.optional(),
    tools: z.array(name).default([]),
  }),
  strictObject({ type: z.literal('dsh-sdk'), ...externalProvider }),
]);

export const mcpServerSchema = strictObject({
  type: z.enum(['stdio', 'http', 'sse']).optional(),
  command: name.optional(),
  args: z.array(z.string()).optional(),
  env: strings.optional(),
  url: z.url().optional(),
  headers: strings.optional(),
});

export const configSchema = strictObject({
  models: z.record(name, modelSchema).default({}),
  providers: z.record(name, providerSchema).default({}),
  defaultProvider: name.default('spawn'),
  routes: z.array(strictObject({ label: name.optional(), agent: name.optional(), provider: name })).default([]),
  tools: z.array(name).default([]),
  /** Variables of our environment that tools may see. */
  toolEnv: z.array(name).default([]),
  /** Globs for files that tools may read although they look like secrets. */
  allowRead: z.array(name).default([]),
  /** More folders that confined commands may read. */
  readable: z.array(name).default([]),
  /** More build caches that last from task to task: ignored paths in the project, or absolute ones outside it. */
  cache: z.array(name).default([]),
  mcpServers: z.record(name, mcpServerSchema).default({}),
  agents: z.array(name).optional(),
  sandbox: sandboxSchema.default('read-only'),
  network: networkSchema.default([]),
  /** The tools whose calls a person must allow first. A name may end in `*`. */
  approve: oneOrMore.default([]),
  /** Whether children have the `ask_user` tool. */
  ask: z.boolean().default(false),
  /** Whether children get the project's AGENTS.md, CLAUDE.md and rules. */
  instructions: z.boolean().default(true),
  delegate: z.boolean().default(false),
  maxDepth: maxDepthSchema.default(3),
  concurrency: count.default(16),
  worktree: strictObject({
    /** A command that is run in each new worktree. */
    setup: name.optional(),
    /** Globs for ignored files that are copied into it. */
    copy: z.union([name.transform((glob) => [glob]), z.array(name)]).default([]),
  }).default({ copy: [] }),
  checkConcurrency: count.optional(),
  /** How long children wait for a backend that serves nobody. */
  maxWait: duration.default(15 * 60_000),
  threads: z.enum(['reuse', 'fresh']).default('reuse'),
  budget: budgetSchema.default({}),
  runBudget: runBudgetSchema.default({}),
  state: name.optional(),
  cwd: name.optional(),
});

export type ConfigInput = z.input<typeof configSchema>;
/** What we use of a pino logger. */
export type ProgramLogger = Pick<Logger, 'debug' | 'info' | 'warn' | 'error' | 'isLevelEnabled'>;
/** A program may also give a logger, and tools themselves where a file can only name their modules. */
export type ProgramConfig = Omit<ConfigInput, 'tools'> & { tools?: (string | AnyTool)[]; logger?: ProgramLogger };
export type Settings = z.output<typeof configSchema>;
export type ModelConfig = z.output<typeof modelSchema>;
export type ProviderConfig = z.output<typeof providerSchema>;
export type McpServerConfig = z.output<typeof mcpServerSchema>;

/** A checked configuration. Every path in it is absolute. */
export interface Config extends Settings {
  agents: string[];
  toolObjects: AnyTool[];
  logger?: ProgramLogger;
  /** Tells the user what children will lack. Without it, that is logged as a warning. */
  notify?(text: string): void;
  state: string;
  /** Whether the user named the state folder. If so, its store is trusted even if it was copied here. */
  stateIsNamed: boolean;
  /** Whether the user chose `concurrency`. If so, it also holds for agents that have no limit of their own. */
  concurrencyIsNamed: boolean;
  cwd: string;
  /** Configuration files and folders, which no child may write. */
  sources: string[];
  /** More paths that no child may read. */
  hidden: string[];
  /** The folder that models' packages are looked for in. */
  packages: string;
  /** From `--effort`: for each child that is given none, in place of its provider's and its model's own. */
  effort?: Effort;
  /** From `--tier`: every new child's model calls go in batches. */
  tier?: 'batch';
  /** Set where the runtime serves one session of an editor. Only a message then starts an idle child's next turn. */
  editor?: {
    /** The names in `mcpServers` that are the editor's. They are taken literally, and one that fails is left out. */
    servers: string[];
    onFailure(server: string, problem: string): void;
  };
}
