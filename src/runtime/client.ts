import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { messageOf, SubagentError } from '../contract/errors.js';
import type { ToolOutput } from '../contract/message.js';
import type { Client, ClientOptions } from '../contract/runtime.js';
import { STEP_RESULT_CHARS } from '../delegation/render.js';
import { delegate } from '../delegation/tools.js';
import { carryOn } from './backlog.js';
import type { Child } from './child.js';
import { ChildDelegator } from './delegator.js';
import { newsFor, renderNews } from './inbox.js';
import type { Owners } from './owners.js';
import type { Blueprint } from './planner.js';
import { narrowPolicy } from './policy.js';
import type { Supervisor } from './supervisor.js';

/** A parent that lives elsewhere is a child with no turns: the root of a run, with an inbox. */
export async function attach(supervisor: Supervisor, owners: Owners, options: ClientOptions): Promise<Client> {
  const self = await (options.id === undefined
    ? create(supervisor, options)
    : takeOver(supervisor, owners, options.id));
  const { store, planner } = supervisor;
  const chars = options.maxResultChars ?? STEP_RESULT_CHARS;
  const tools: Client['tools'] = () => planner.profiles.delegationTools(self.descriptor.profile.policy, 'client');
  let awaited = 0;
  await store.commit();

  return {
    id: self.id,
    run: self.runId,
    tools,

    async call(name, args, { signal } = {}): Promise<ToolOutput> {
      awaited++;
      try {
        supervisor.runs.refuseIfDraining();
        if (!tools().some((tool) => tool.name === name)) throw new Error(`There is no tool named ${name}.`);
        const call = { key: randomUUID(), signal, resultChars: () => chars };
        const output = await delegate(new ChildDelegator(self, call), name, args ?? {});
        await store.commit();
        return output;
      } catch (error) {
        return { content: messageOf(error), isError: true };
      } finally {
        awaited--;
      }
    },

    async takeMail() {
      // A call that is still waiting will return its foreground children's results itself.
      const isAwaited = (id: string): boolean =>
        awaited > 0 && supervisor.trees.get(id)?.descriptor.mode === 'foreground';
      const news = newsFor(self).filter(({ from }) => !isAwaited(from));
      if (news.length === 0 || supervisor.draining.aborted) return undefined;
      const text = renderNews(self, news, chars);
      self.record({ type: 'collected', mailIds: news.map(({ id }) => id) });
      await store.commit();
      return text;
    },
  };
}

async function create(supervisor: Supervisor, { label, cwd = '.', launch }: ClientOptions): Promise<Child> {
  const { runs, trees, config, planner } = supervisor;
  const { outer } = planner.profiles;
  const run = runs.create({}, launch);
  await runs.open(run);
  const policy = narrowPolicy(config, outer ? [outer.policy] : [], undefined, { delegate: true });
  const descriptor: Blueprint['descriptor'] = {
    label,
    mode: 'client',
    parentSession: null,
    origin: 'program',
    delegationDepth: outer?.depth ?? 0,
    seedLength: 0,
    cwd: resolve(config.cwd, cwd),
    budget: {},
    profile: { route: [], policy, tools: [] },
  };
  const self = trees.create({ descriptor, prompt: [] }, run, undefined, `${run.id}-0`, null);
  self.tree.hold();
  return self;
}

async function takeOver({ trees }: Supervisor, owners: Owners, id: string): Promise<Child> {
  const { descriptor, state } = trees.peek(id);
  if (descriptor.mode !== 'client' || state === 'ended')
    throw new SubagentError('NOT_RESUMABLE', `${id} is not a client that can go on.`);
  if (await owners.claim(descriptor.run))
    throw new SubagentError('NOT_RESUMABLE', `Another process is still serving ${id}.`);
  return trees.with(id, (self) => {
    self.tree.hold();
    carryOn(self);
    return self;
  });
}
