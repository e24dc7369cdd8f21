import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import * as z from 'zod';
import type { CallOptions, Client, ClientOptions, ToolReply } from '../../contract/client.js';
import { invalid, messageOf } from '../../contract/errors.js';
import { oneLine } from '../../contract/text.js';
import type { ToolDefinition } from '../../contract/tool.js';
import { STEP_RESULT_CHARS } from '../../delegation/render.js';
import { MAX_FAN_OUT } from '../../delegation/schemas.js';
import { aborted } from '../../scheduler/causes.js';
import type { Child } from '../child/child.js';
import { OutsideParent } from '../delegation/outside-parent.js';
import type { Blueprint } from '../plan/planner.js';
import { narrowPolicy } from '../plan/policy.js';
import { carryOn } from '../run/backlog.js';
import type { RunState } from '../run/runs.js';
import type { Supervisor } from '../supervisor.js';
import { stop, stopped } from '../tree/lifecycle.js';
import { EarlierClients } from './earlier.js';

const MIN_RESULT_BYTES = 4000;

/** What is read of a call's arguments before its tool checks them. */
const namedSchema = z
  .object({
    subagent_id: z.string().nullish(),
    subagent_ids: z.array(z.string()).max(MAX_FAN_OUT).nullish(),
    scope: z.enum(['children', 'descendants']).nullish(),
  })
  .catch({});

/** A parent that lives elsewhere is a child with no turns: the root of a run, with an inbox. */
export class AttachedClient implements Client {
  private readonly descriptor: Blueprint['descriptor'];
  private readonly earlier: EarlierClients | undefined;
  private current: RunState;
  /** Made by the first call, so that a client that never calls leaves nothing on disk. */
  private parent: OutsideParent | undefined;
  private isClosed = false;
  private hasHinted = false;

  constructor(
    private readonly supervisor: Supervisor,
    private readonly options: ClientOptions,
  ) {
    const { runs, config, profiles, draining } = supervisor;
    const { outer } = profiles;
    const { label = 'client', cwd = '.', maxResultBytes = MIN_RESULT_BYTES } = options;
    draining.throwIfAborted();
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
    this.current = runs.create(options.budget, options.launch);
    // Inside a child, an earlier client's children would be outside that child's limits.
    this.earlier = options.adopts && !outer ? new EarlierClients(supervisor, this.descriptor) : undefined;
  }

  get id(): string {
    return `${this.run}-0`;
  }

  get run(): string {
    return this.current.id;
  }

  tools(): ToolDefinition[] {
    const { policy } = this.descriptor.profile;
    return policy.delegate ? this.supervisor.profiles.delegationTools(policy, 'client') : [];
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
    const children = this.parent?.selves.flatMap((self) => self.children) ?? [];
    return {
      running: children.filter(({ activation }) => activation).length,
      settled: children.filter(({ life }) => life.state === 'idle' || life.state === 'ended').length,
    };
  }

  async close(): Promise<void> {
    const selves = this.isClosed || this.supervisor.draining.aborted ? [] : (this.parent?.selves ?? []);
    this.isClosed = true;
    for (const self of selves) stop(self, 'kill', aborted('Its client was closed.'));
    await stopped(selves.flatMap((self) => [...self.descendants()]));
    for (const self of selves) self.tree.release();
  }

  private async open(): Promise<OutsideParent> {
    const { runs, trees } = this.supervisor;
    // A person who kills the run means its children, not the connection.
    if (trees.get(this.id)?.life.state === 'ended')
      this.current = runs.create(this.options.budget, this.options.launch);
    const run = this.current;
    await runs.open(run);
    if (this.isClosed) throw invalid('This client is closed.');
    if (this.parent?.selves[0].run !== run) {
      const self = trees.create({ descriptor: this.descriptor, prompt: [] }, run, undefined, this.id, null);
      self.tree.hold();
      this.parent ??= new OutsideParent([self]);
      if (this.parent.selves[0] !== self) this.parent.selves.unshift(self);
    }
    // The default cap is against runaways, and a connection may last for weeks. A cap that someone set is for good.
    if (run.record.budget.children === undefined && this.parent.selves[0].openBelow === 0) run.delegated = 0;
    return this.parent;
  }

  /** Naming an earlier client's child takes that client over. Asking for more of its work sets all of it going again. */
  private async adopt({ selves }: OutsideParent, ids: string[], tool: string): Promise<void> {
    const named = new Set<Child>();
    for (const id of ids) {
      const run = this.supervisor.trees.get(id)?.run;
      const self = selves.find((each) => each.run === run) ?? (await this.earlier?.adopt(id));
      if (self) named.add(self);
    }
    for (const self of named) {
      if (!selves.includes(self)) selves.push(self);
      if (self !== selves[0] && (tool === 'job_output' || tool === 'send_message')) carryOn(self);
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
