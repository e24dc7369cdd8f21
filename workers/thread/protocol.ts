// What a pool host and its threads say to each other.
import type { MessagePort } from 'node:worker_threads';
import type { ToolCall, ToolOutput } from '../../src/contract/message.js';
import type { FileRules } from '../../src/contract/policy.js';
import type { ProviderEvent } from '../../src/contract/provider.js';
import type { ToolDefinition } from '../../src/contract/tool.js';
import type { ToolNames, ToolScope } from '../../src/pool/protocol.js';
import { messageOf } from '../../src/util/errors.js';
import type { Position, Wait } from './loop.js';

export interface ThreadSetup {
  rules: FileRules;
  memoryMb: number;
  isReused: boolean;
}

/** `scope` comes only with calls that the thread is to run. */
export type Work =
  | { type: 'loop'; position: Position; toolNames: ToolNames; scope: ToolScope | undefined }
  | { type: 'approval'; calls: ToolCall[]; toolNames: ToolNames; scope: ToolScope }
  | { type: 'describe'; modules: string[] }
  | { type: 'single-call'; call: ToolCall; scope: ToolScope };

export interface Outcomes {
  loop: Wait;
  /** The ids of the calls whose tools want it. */
  approval: string[];
  describe: ToolDefinition[];
  'single-call': ToolOutput;
}

/** What a child's tools have written to `process.env`. A variable that they deleted is undefined. */
export type EnvChanges = Map<string, string | undefined>;

/** One child's work for a thread. It has a port unless it will run no tool and then leave its thread. */
export interface PoolTask {
  work: Work;
  port: MessagePort | undefined;
  env: EnvChanges | undefined;
}

export type ToThread = Work | { type: 'stop' };

export type Report = { type: 'event'; event: ProviderEvent } | { type: 'start'; calls: ToolCall[] };

/** `done` is the task's result or, if the child keeps the thread for its next work, a message on the port. */
export type FromThread =
  | Report
  | { type: 'alive' }
  | { type: 'env'; env: EnvChanges }
  | { type: 'crashed'; cause: string }
  | { type: 'done'; outcome: Outcomes[Work['type']] };

/** The name of the global function that has a thread check its memory. It gives the bytes that the thread holds. */
export const CHECK_MEMORY = 'offshootCheckMemory';

export const exited = (code: unknown): string => `A tool ended its thread with exit code ${code}; fix the tool.`;
export const uncaught = (error: unknown): string =>
  `Its thread died of an uncaught error (${messageOf(error)}); fix the tool.`;
