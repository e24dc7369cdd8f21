import type { Descriptor } from '../../contract/child.js';
import { unauthorized } from '../../contract/errors.js';
import { hostsBeyond } from '../../contract/hosts.js';
import { isWider } from '../../contract/policy.js';
import { isAlive } from '../../store/owner.js';
import type { Store } from '../../store/store.js';
import type { Child } from '../child/child.js';
import { isOpen } from '../child/status.js';
import type { Ownership } from '../run/ownership.js';
import type { ChildView } from '../served-tools/render.js';
import type { Trees } from '../tree/trees.js';

/** How many earlier clients a listing looks at. The children of older ones can still be named by their ids. */
const MAX_LISTED_CLIENTS = 20;

export type Identity = Pick<Descriptor, 'label' | 'cwd' | 'profile'>;

/** The earlier clients with the same label and folder as ours, whose process has gone. */
export class EarlierClients {
  private readonly adopted = new Map<string, Promise<Child>>();

  constructor(
    private readonly store: Store,
    private readonly trees: Trees,
    private readonly ownership: Ownership,
    private readonly ours: Identity,
  ) {}

  /** Their children that are suspended, continuable or unread, oldest first. Looking changes nothing. */
  async list(scope: 'children' | 'descendants'): Promise<ChildView[]> {
    const { store, trees } = this;
    const views: ChildView[] = [];
    for (const { id, owner } of store.read.clients(this.ours.label, MAX_LISTED_CLIENTS).reverse()) {
      if (await isAlive(owner)) continue;
      const { descriptor, inbox } = trees.peek(id);
      if (!this.isAlike(descriptor) || this.isWider(descriptor)) continue;
      const unread = new Set(inbox.flatMap((mail) => (mail.kind === 'message' ? [] : mail.from)));
      for (const child of store.read.childrenOf(id)) {
        if (child.state === 'ended' && !unread.has(child.id)) continue;
        for (const each of [child, ...(scope === 'descendants' ? store.read.descendantsOf(child.id) : [])])
          views.push({ ...each, state: isOpen(each) ? 'suspended' : each.state, result: undefined, progress: '' });
      }
    }
    return views;
  }

  /** Takes over the client that a child belongs to, and keeps it in memory. Gives nothing if that is not one of these. */
  async adopt(id: string): Promise<Child | undefined> {
    const { store, trees } = this;
    const run = store.read.child(id)?.run;
    if (run === undefined || store.read.child(`${run}-0`)?.mode !== 'client') return undefined;
    if (this.adopted.has(run)) return this.adopted.get(run);
    const { descriptor } = trees.peek(`${run}-0`);
    if (!this.isAlike(descriptor)) return undefined;
    if (this.isWider(descriptor)) {
      const { sandbox, network } = descriptor.profile.policy;
      const hosts = network ? ` with the network ${network.join(',')}` : '';
      throw unauthorized(`${id} was started under the sandbox ${sandbox}${hosts}, which is wider than yours.`);
    }
    const taken = this.take(descriptor, id);
    this.adopted.set(run, taken);
    taken.catch(() => this.adopted.delete(run));
    return taken;
  }

  private async take({ id, run }: Descriptor, child: string): Promise<Child> {
    const { store, trees } = this;
    if ((await isAlive(store.read.run(run)?.owner ?? null)) || (await this.ownership.claim(run)))
      throw unauthorized(`${child} belongs to another connection, which is still open.`);
    return trees.with(id, (self) => {
      self.tree.hold();
      return self;
    });
  }

  private isAlike({ label, cwd }: Identity): boolean {
    return label === this.ours.label && cwd === this.ours.cwd;
  }

  private isWider({ profile }: Identity): boolean {
    const { sandbox, network } = this.ours.profile.policy;
    return isWider(profile.policy.sandbox, sandbox) || hostsBeyond(network, profile.policy.network).length > 0;
  }
}
