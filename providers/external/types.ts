import type { Config, ProviderConfig } from '../../src/config/schema.js';
import type { Login } from '../../src/contract/backend.js';
import type { InputBlock } from '../../src/contract/message.js';
import type { Capabilities, Draft, Turn, TurnOutcome } from '../../src/contract/provider.js';
import type { Processes } from '../../src/process/processes.js';
import type { CommandNetwork } from '../../src/workspace/network/command-network.js';
import type { Reach } from '../../src/workspace/sandbox/reach.js';
import type { Delegation } from './delegation.js';
import type { AgentSession, Recorder } from './recorder.js';
import type { AgentStdio } from './stdio.js';
import type { NativeTools } from './tools.js';

export type ExternalSettings = Extract<ProviderConfig, { env: unknown }>;

export interface Services {
  processes: Processes;
  config: Config;
}

/** What is known of an agent before any of its code is loaded. */
export interface AgentInfo {
  readonly title: string;
  readonly command: string;
  readonly install?: string;
  readonly login: string;
  /** Patterns for the variables of our environment that are its own: its key, its home, its server. */
  readonly variables: readonly string[];
  readonly capabilities: Capabilities;
  readonly tools: NativeTools;
  /** It has an option for `outputSchema`. Other agents are asked for JSON in the prompt. */
  readonly takesSchema?: boolean;
  readonly takesDocuments?: boolean;
  /** It has no way to add to its system prompt, so the project's instructions go before its first message. */
  readonly takesInstructionsAsInput?: boolean;
  /** What it is offered our `ask_user` as, if it would drop a tool of that name. */
  readonly askToolName?: string;
  refusal?(draft: Draft): string | undefined;
}

export interface AgentSpec extends Draft, Services {
  readonly id: string;
  readonly settings: ExternalSettings;
  readonly program: string;
  readonly cwd: string;
  /** The folder that `cwd` is a worktree of, if it is one. */
  readonly origin?: string;
  readonly env: Record<string, string>;
  /** What its commands reach, and the variables that they need besides `env`. */
  readonly reach: Reach;
  readonly commandEnv: Record<string, string>;
  /** Present if its commands go through a proxy of ours. */
  readonly commandNetwork?: CommandNetwork;
  /** The agent's own names for the tools that the policy allows. */
  readonly tools: string[];
  /** The child's own cap in dollars, unless the user has set a price that the agent does not know. */
  readonly costLimit?: number;
  /** Instructions are not turned off for it, so it also gets its user's own. */
  readonly isInstructed?: boolean;
  readonly input: InputBlock[];
  readonly session: AgentSession | undefined;
  readonly delegation?: Delegation;
  /** A private folder that is removed once the agent has gone. */
  readonly scratch: string;
}

export interface Launch {
  args: string[];
  env?: Record<string, string>;
  /** Where the process starts, if not in the child's folder. It is ignored for a confined agent. */
  cwd?: string;
  /** Runs the whole agent inside our own sandbox, with these paths besides. */
  confine?: {
    readable?: string[];
    writable?: string[];
    hidden?: string[];
    /** The agent's login files, which are hidden from its commands. Only for an agent that finds `bash` on its PATH. */
    logins?: string[];
  };
}

export interface RunningTurn {
  /** It need not settle if the agent dies. */
  readonly outcome: Promise<TurnOutcome>;
  cancel(): void;
  /** Present if the agent takes a message in mid-turn. */
  readonly correct?: Parameters<Turn['onCorrection']>[0];
  /** The agent would erase the turn's work if it were cancelled, so it is killed instead. */
  readonly mustBeKilled?: boolean;
  /** These two take the session out of the user's history. Unless it `isNeeded` for a later turn, they remove it. */
  beforeExit?(isNeeded: boolean): Promise<unknown>;
  afterExit?(isNeeded: boolean): void;
}

export interface HandshakeResult {
  version?: string;
  /** It has neither a login nor a key. Absent where the agent does not say. */
  signedOut?: boolean;
  login?: Login;
}

export interface Driver {
  /** More patterns for `variables`, which depend on how the agent is set up. */
  moreVariables?(env: Record<string, string>): Promise<string[]>;
  /** It has handed in a refresh token, which works only once, and has yet to save the new one. */
  isRenewingLogin?(spec: AgentSpec, hasCalledModel: boolean): boolean;
  launch(spec: AgentSpec): Promise<Launch>;
  startTurn(stdio: AgentStdio, spec: AgentSpec, recorder: Recorder): RunningTurn;
  /** Goes as far as a task would, without calling the agent's model. */
  check(stdio: AgentStdio, spec: AgentSpec): Promise<HandshakeResult>;
}
