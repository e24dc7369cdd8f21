import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import * as z from 'zod';
import type { Config } from '../../config/schema.js';
import type { CallOptions, Client, ClientOptions, ToolReply } from '../../contract/client.js';
import { invalid } from '../../contract/errors.js';
import type { ToolDefinition } from '../../contract/tool.js';
import { messageOf } from '../../util/errors.js';
import { oneLine } from '../../util/text.js';
import type { Child } from '../child/child.js';
import type { RunState } from '../child/run-state.js';
import { isOpen } from '../child/status.js';
import type { DelegationParts } from '../delegation/delegator.js';
import { OutsideParent } from '../delegation/outside-parent.js';
import type { ChildSpec } from '../plan/planner.js';
import { narrowPolicy } from '../plan/policy.js';
import type { Profiles } from '../plan/profiles.js';
import type { Runs } from '../run/runs.js';
import { STEP_RESULT_CHARS } from '../served-tools/render.js';
import { MAX_FAN_OUT } from '../served-tools/schemas.js';
import { stopped } from '../tree/lifecycle.js';
import type { EarlierClients, Identity } from './earlier.js';

const MIN_RESULT_BYTES = 4000;

const namedSchema = z
  .object({
    subagent_id: z.string().nullish(),
    subagent_ids: z.array(z.string()).max(MAX_FAN_OUT).nullish(),
    scope: z.enum(['children', 'descendants']).nullish(),
  })
  .catch({});

interface ClientParts {
  delegation: DelegationParts;
  runs: Runs;
  profiles: Profiles;
  config: Config;
  earlierThan(ours: Identity): EarlierClients;
}

/** A parent that lives elsewhere is a child with no turns: the root of a run, with an inbox. */
export class AttachedClient implements Client {
  private readonly descriptor: ChildSpec['descriptor'];
  private readonly earlier: EarlierClients | undefined;
  private current: RunState;
  /** Made by the first call, so that a client that never calls leaves nothing on disk. */
  private parent: OutsideParent | undefined;
  private isClosed = false;
  private hasHinted = false;

  constructor(
    private readonly parts: ClientParts,
    private readonly options: ClientOptions,
  ) {
    const { runs, config, profiles, delegation } = parts;
    const { outer } = profiles;
    const { label = 'client', cwd = '.', maxResultBytes = MIN_RESULT_BYTES } = options;
    delegation.lifecycle.draining.throwIfAborted();
    if (!(maxResultBytes >= MIN_RESULT_BYTES)) throw invalid(`maxResultBytes: Expected at least ${MIN_RESULT_BYTES}.`);
    const delegate = outer?.policy.delegate ?? true;
    this.descriptor = {
      label,
      mode: 'client',
      parentSession: null,
      origin: 'program',
      delegationDepth: outer?.depth ?? 0,
      seedLength: 0,
      cwd: resolve(config.cwd, cwd),
      budget: {},
      profile: {
        route: [],
        policy: narrowPolicy(config, outer ? [outer.policy] : [], undefined, { delegate }),
        tools: [],
      },
    };
    this.current = runs.create({ budget: options.budget, launch: options.launch });
    // Inside a child, an earlier client's children would be outside that child's limits.
    this.earlier = options.adopts && !outer ? parts.earlierThan(this.descriptor) : undefined;
  }

  get id(): string {
    return `${this.run}-0`;
  }

  get run(): string {
    return this.current.id;
  }

  tools(): ToolDefinition[] {
    const { policy } = this.descriptor.profile;
    return policy.delegate ? this.parts.profiles.delegationTools(policy, 'client') : [];
  }

  async call(name: string, args: unknown, { signal, lost, patienceMs }: CallOptions = {}): Promise<ToolReply> {
    try {
      if (!this.tools().some((tool) => tool.name === name))
        throw invalid(`There is no tool named ${oneLine(name, 80)}.`);
      const parent = await this.open();
      const { subagent_id, subagent_ids, scope } = namedSchema.parse(args);
      await this.adopt(parent, subagent_ids ?? (subagent_id ? [subagent_id] : []), name);
      const others = name === 'list_agents' ? await this.earlier?.list(scope ?? 'children') : undefined;
      const hint = name === 'list_agents' ? undefined : await this.hint();
      const bytes = (): number => this.options.maxResultBytes ?? STEP_RESULT_CHARS;
      const call = { key: randomUUID(), cancel: signal, lost: [lost], patienceMs, bytes, others };
      const reply = await parent.serve(name, args, call);
      return hint ? { ...reply, news: [reply.news, hint].filter(Boolean).join('\n') } : reply;
    } catch (error) {
      return { content: messageOf(error), isError: true };
    }
  }

  counts(): { running: number; settled: number } {
    const children = this.parent?.parents.flatMap((self) => self.children) ?? [];
    return { running: this.parent?.running ?? 0, settled: children.filter(({ status }) => !isOpen(status)).length };
  }

  async close(): Promise<void> {
    const { lifecycle } = this.parts.delegation;
    const parents = this.isClosed || lifecycle.draining.aborted ? [] : (this.parent?.parents ?? []);
    this.isClosed = true;
    for (const self of parents) lifecycle.kill(self, 'Its client was closed.');
    await stopped(parents.flatMap((self) => self.descendants()));
    for (const self of parents) self.tree.release();
  }

  private async open(): Promise<OutsideParent> {
    const { runs, delegation } = this.parts;
    const { trees } = delegation;
    // Killing the run ends its children, but the client goes on in a new run.
    if (trees.get(this.id)?.status.state === 'ended')
      this.current = runs.create({ budget: this.options.budget, launch: this.options.launch });
    const run = this.current;
    await runs.open(run);
    if (this.isClosed) throw invalid('This client is closed.');
    if (this.parent?.parents[0].run !== run) {
      const self = trees.create({ descriptor: this.descriptor, prompt: [] }, run, undefined, this.id);
      self.tree.hold();
      this.parent ??= new OutsideParent(delegation, [self]);
      if (this.parent.parents[0] !== self) this.parent.parents.unshift(self);
    }
    // A connection may last for weeks, so the default cap starts again whenever no child is running. One that was set does not.
    if (run.record.budget.children === undefined && this.parent.parents[0].openBelow === 0) run.delegated = 0;
    return this.parent;
  }

  /** Naming an earlier client's child takes that client over. Asking for more of its work resumes all its children. */
  private async adopt({ parents }: OutsideParent, ids: string[], tool: string): Promise<void> {
    const { trees, lifecycle } = this.parts.delegation;
    const named = new Set<Child>();
    for (const id of ids) {
      const run = trees.get(id)?.run;
      const self = parents.find((each) => each.run === run) ?? (await this.earlier?.adopt(id));
      if (self) named.add(self);
    }
    for (const self of named) {
      if (!parents.includes(self)) parents.push(self);
      if (self === parents[0] || (tool !== 'job_output' && tool !== 'send_message')) continue;
      await this.parts.runs.unpause(self.run);
      lifecycle.activateSubtree(self);
    }
  }

  private async hint(): Promise<string | undefined> {
    if (this.hasHinted) return undefined;
    this.hasHinted = true;
    const suspended = (await this.earlier?.list('children'))?.filter(({ state }) => state === 'suspended').length;
    return suspended
      ? `[Suspended by an earlier connection: ${suspended}. list_agents shows them, and job_output carries them on.]`
      : undefined;
  }
}
