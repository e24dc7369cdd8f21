import { GUARDS } from '../../src/contract/budget.js';
import type { Conversation } from '../../src/contract/conversation.js';
import type { InputBlock } from '../../src/contract/message.js';
import type { Turn } from '../../src/contract/provider.js';
import { estimateContent, estimateMessages, estimateText } from '../../src/models/estimate.js';
import { beginsWith, commonHead, placeOf } from '../../src/models/shared-head.js';
import type { LoopConfig } from '../../src/pool/protocol.js';
import { sleep, unlessAborted } from '../../src/util/abort.js';
import { type Deferred, deferred } from '../../src/util/deferred.js';
import { within } from '../../src/util/within.js';

/** Few vendors cache less. */
const MIN_TOKENS = 1024;
/** Anthropic forgets a prefix that has not been used for five minutes. */
const WARM_MS = 4 * 60_000;
/** How long the first child waits to see what its siblings begin with. */
const GATHER_MS = 50;
const MAX_WAIT_MS = 30_000;
const MAX_REMEMBERED = 16;

/** One beginning of a request: all that the siblings have in common, and then this `head` of their prompts. */
interface Prefix {
  head: InputBlock[];
  usedAt: number;
  /** Present while the request that writes it to the cache has not been answered. */
  writing?: { done: Deferred<void>; since: number };
}

/** Held by the child that goes first. Its siblings go once either is called. */
export interface Lead {
  replyBegan(): void;
  end(): void;
}

/**
 * Has siblings pay once for what their requests begin with. It finds where their prompts part, for a cache breakpoint.
 * A vendor's cache can be read only once a reply has begun, so one child goes first, and the others wait for that.
 */
export class SharedPrefixes {
  private readonly preambleTokens: number;
  /** By what they inherit. */
  private readonly groups = new WeakMap<object, Siblings>();

  constructor({ system, tools }: LoopConfig) {
    this.preambleTokens = estimateText(system + JSON.stringify(tools));
  }

  /** Nothing, so that there is nothing to wait for, unless this is a child's first request and long enough to be cached. */
  enter(turn: Turn, conversation: Conversation): Promise<Lead | undefined> | undefined {
    const { messages, inherited } = conversation.data;
    const task = messages[inherited];
    if (messages.length !== inherited + 1 || task?.role !== 'user' || task.shared) return undefined;
    const source = conversation.source ?? this;
    const siblings =
      this.groups.get(source) ?? new Siblings(this.preambleTokens + estimateMessages(messages.slice(0, inherited)));
    this.groups.set(source, siblings);
    if (siblings.baseTokens + estimateContent(task.content) < MIN_TOKENS) return undefined;
    return siblings.prefixOf(task.content, turn.signal).then((prefix) => {
      if (prefix?.head.length) {
        const event = { type: 'shared', head: placeOf(prefix.head) } as const;
        conversation.apply(event);
        turn.report(event);
      }
      return prefix && leadOrFollow(prefix, turn);
    });
  }
}

class Siblings {
  private readonly prompts: InputBlock[][] = [];
  private readonly prefixes: Prefix[] = [];
  private gathering: Promise<unknown> | undefined;

  constructor(readonly baseTokens: number) {}

  async prefixOf(prompt: InputBlock[], signal: AbortSignal): Promise<Prefix | undefined> {
    remember(this.prompts, prompt);
    this.gathering ??= sleep(GATHER_MS, signal);
    await this.gathering;
    const known = longest(this.prefixes.filter(({ head }) => beginsWith(prompt, head)));
    // A longer prefix must be written anew, so it has to add enough.
    const isWorthwhile = (head: InputBlock[]): boolean =>
      estimateContent(head) + (known ? -estimateContent(known.head) : this.baseTokens) >= MIN_TOKENS;
    if (!isWorthwhile(prompt)) return known;
    const others = this.prompts.filter((other) => other !== prompt);
    const heads = [[], ...others.map((other) => commonHead(prompt, other))].filter(isWorthwhile);
    const most = Math.max(...heads.map(estimateContent));
    // Of those that are about as long, the shortest fits the most siblings.
    const [head] = heads
      .filter((each) => estimateContent(each) > most - MIN_TOKENS / 4)
      .sort((a, b) => estimateContent(a) - estimateContent(b));
    return head ? remember(this.prefixes, { head, usedAt: -Infinity }) : known;
  }
}

const longest = (prefixes: Prefix[]): Prefix | undefined =>
  prefixes.sort((a, b) => estimateContent(b.head) - estimateContent(a.head))[0];

function remember<T>(list: T[], item: T): T {
  if (list.push(item) > MAX_REMEMBERED) list.shift();
  return item;
}

async function leadOrFollow(prefix: Prefix, { descriptor, signal }: Turn): Promise<Lead | undefined> {
  if (prefix.writing) {
    // A first child that hangs must not use up the others' time, nor hold up each later one anew.
    const { done, since } = prefix.writing;
    const patience = Math.min(
      since + MAX_WAIT_MS - performance.now(),
      (descriptor.budget.timeout ?? GUARDS.timeout) / 4,
    );
    if (patience > 0) await within(patience, unlessAborted(done.promise, signal));
    return undefined;
  }
  if (performance.now() - prefix.usedAt < WARM_MS) {
    prefix.usedAt = performance.now();
    return undefined;
  }
  const writing = { done: deferred<void>(), since: performance.now() };
  prefix.writing = writing;
  const end = (): void => {
    if (prefix.writing === writing) prefix.writing = undefined;
    writing.done.resolve();
  };
  return {
    replyBegan() {
      prefix.usedAt = performance.now();
      end();
    },
    end,
  };
}

const known = new WeakMap<LoopConfig, SharedPrefixes | undefined>();

/** Nothing for a model that is not known to charge less for what is cached, since waiting would only cost time. */
export function sharedPrefixesOf(config: LoopConfig, { plan }: Turn): SharedPrefixes | undefined {
  if (!known.has(config)) {
    const { api, model } = config.model;
    const caches =
      plan.price?.cachedInput !== undefined ||
      api === 'anthropic' ||
      api === 'openai-responses' ||
      /claude|gpt-\d/.test(model);
    known.set(config, caches ? new SharedPrefixes(config) : undefined);
  }
  return known.get(config);
}
