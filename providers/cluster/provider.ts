import type { ProviderConfig } from '../../src/config/schema.js';
import { SubagentError } from '../../src/contract/errors.js';
import { permits } from '../../src/contract/policy.js';
import { ALL_CAPABILITIES, type SubagentProvider } from '../../src/contract/provider.js';
import { unlessAborted } from '../../src/util/abort.js';
import { messageOf } from '../../src/util/errors.js';
import type { Logger } from '../../src/util/logger.js';
import type { Submitter } from './submitter.js';

export type ClusterSettings = Extract<ProviderConfig, { type: 'cluster' }>;

/** Connections are kept this long after the last turn, and then closed so that an idle program can exit. */
const LINGER_MS = 1000;

export interface ClusterProvider extends SubagentProvider {
  holdups(): string[];
  close(): Promise<void>;
}

export function createClusterProvider(name: string, settings: ClusterSettings, log: Logger): ClusterProvider {
  let opening: Promise<Submitter> | undefined;
  let submitter: Submitter | undefined;
  let closing: Promise<unknown> | undefined;
  let lingering: NodeJS.Timeout | undefined;
  let turns = 0;

  async function open(): Promise<Submitter> {
    const [{ connect }, { Submitter }] = await Promise.all([import('./redis.js'), import('./submitter.js')]);
    submitter = new Submitter(await connect(settings), log);
    return submitter;
  }

  async function close(): Promise<void> {
    clearTimeout(lingering);
    closing = Promise.allSettled([closing, opening?.then((opened) => opened.close())]);
    opening = submitter = undefined;
    await closing;
  }

  return {
    name,
    description: settings.description ?? 'On another machine',
    concurrency: settings.concurrency,
    remote: true,
    inheritsParentContext: false,
    // The worker checks these against the provider that it runs the turn on.
    capabilities: { ...ALL_CAPABILITIES, ask: false, approve: false },
    toolNames: settings.tools,
    plan: ({ model = settings.model, effort = settings.effort }) => ({ model, effort, reportsCost: true }),

    prepareContinuable({ policy }) {
      if (!policy.delegate) return;
      throw new SubagentError(
        'UNSUPPORTED_CAPABILITY',
        `On "${name}", a continuable child cannot delegate, since nothing would run its children between turns; set delegate: false.`,
      );
    },

    async start(turn) {
      const { sandbox, network, toolFilter } = turn.descriptor.profile.policy;
      const tools = settings.tools.filter((tool) => permits(toolFilter, tool));
      clearTimeout(lingering);
      turns++;
      opening ??= open();
      try {
        const opened = await unlessAborted(opening, turn.signal);
        return await opened?.run(turn, {
          provider: settings.provider,
          model: turn.plan.model,
          sandbox,
          network,
          tools,
        });
      } catch (error) {
        opening = undefined;
        return { stopReason: 'error', diagnostic: messageOf(error), unavailable: true };
      } finally {
        if (--turns === 0) lingering = setTimeout(close, LINGER_MS);
      }
    },

    holdups: () => submitter?.holdups() ?? [],
    close,
  };
}
