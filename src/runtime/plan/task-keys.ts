import { relative, resolve, sep } from 'node:path';
import { loadAgents } from '../../config/agents.js';
import type { Config } from '../../config/schema.js';
import type { Descriptor, Profile } from '../../contract/child.js';
import type { InputBlock, MediaBlock } from '../../contract/message.js';
import { digestOf, digestOfFile, possiblePaths } from '../../util/files/digest.js';
import { entriesOf } from '../../util/files/io.js';
import { extended } from '../../util/objects.js';
import type { ChildSpec } from './planner.js';
import type { Registry } from './registry.js';

const SEPARATOR = sep === '/' ? sep : /[/\\]/;
const FEW_TASKS = 1000;
const LISTING_MS = 1000;

/** As a file system that ignores case compares names. */
const folded = (name: string): string => name.normalize().toLowerCase();

/**
 * Matches tasks by content: two get the same key if all that shapes their answers is the same. It starts from the whole
 * plan and takes out what is known not to count, so that a new field counts unless someone decides otherwise.
 */
export class TaskKeys {
  private readonly occurrences = new Map<string, number>();
  private readonly media = new WeakMap<MediaBlock, string>();
  private readonly setups = new WeakMap<Profile, string>();
  private listing: { cwd: string; at: number; names: Set<string> } | undefined;
  private availableDigest: string | undefined;

  constructor(
    private readonly registry: Registry,
    private readonly config: Config,
  ) {}

  /** Identical tasks are separate samples, so each call counts one more of its kind. */
  next(spec: ChildSpec): string {
    const content = this.contentOf(spec);
    const occurrence = this.occurrences.get(content) ?? 0;
    this.occurrences.set(content, occurrence + 1);
    return `${content}.${occurrence}`;
  }

  /** The key of a task that has begun, less its count, for the files of its row as they are now. */
  contentNow({ id, run, root, index, ...descriptor }: Descriptor, prompt: InputBlock[]): string {
    this.listing = undefined;
    return this.contentOf({ descriptor, prompt });
  }

  /** The part of a key that comes from the config: models, tools and the system prompt, as they are now. */
  setupOf(profile: Profile): string {
    const setup = this.setups.get(profile) ?? digestOf(this.settingsOf(profile));
    this.setups.set(profile, setup);
    return setup;
  }

  private contentOf({ descriptor, unstored, prompt, after: _labels, earlier, ...content }: ChildSpec): string {
    const { profile, cwd, label, input, budget, after, ...rest } = descriptor;
    const files = possiblePaths(input).flatMap((path) => {
      const digest = this.mayExist(cwd, path) && digestOfFile(resolve(cwd, path));
      return digest ? `${path} ${digest}` : [];
    });
    // No model sees these, but a provider that does not say what it goes by may.
    const isOpaque = profile.route.some(({ provider }) => !this.registry.get(provider).settingsOf);
    return digestOf([
      // What the earlier tasks gave it is one of its sources.
      extended(extended(rest, content), { after: after?.length, ...(isOpaque && { label, input }) }),
      prompt.map((block) => (block.type === 'text' ? block : this.digestOfMedia(block))),
      this.setupOf(profile),
      cwd === this.config.cwd ? '' : relative(this.config.cwd, cwd),
      files.sort(),
      // A task that completed was not touched by its budget, unless that stopped one of its children.
      profile.policy.delegate || rest.bestOf ? budget : null,
      rest.bestOf?.judge && this.available,
    ]);
  }

  /** Most cells of a table name no file, and one listing says so far faster than a system call for each. */
  private mayExist(cwd: string, path: string): boolean {
    const [first = ''] = path.split(SEPARATOR, 1);
    if (this.occurrences.size < FEW_TASKS || /^(\.{0,2}|\w:)$/.test(first)) return true;
    if (this.listing?.cwd !== cwd || performance.now() - this.listing.at > LISTING_MS)
      this.listing = { cwd, at: performance.now(), names: new Set(entriesOf(cwd).map(({ name }) => folded(name))) };
    return this.listing.names.has(folded(first));
  }

  private digestOfMedia(block: MediaBlock): string {
    const digest = this.media.get(block) ?? digestOf(block);
    this.media.set(block, digest);
    return digest;
  }

  private settingsOf(profile: Profile): unknown {
    const { config, registry } = this;
    const route = profile.route.map(({ plan, ...place }) => {
      const { price, isBatched, pinned, contextWindow, ...rest } = plan;
      return [
        place,
        rest,
        registry.get(place.provider).settingsOf?.(plan) ?? [pinned, config.providers[place.provider]],
      ];
    });
    return { ...profile, route, available: profile.policy.delegate && this.available };
  }

  /** All that a task's children may be run with. */
  private get available(): string {
    const { models, providers, routes } = this.config;
    this.availableDigest ??= digestOf([models, providers, routes, loadAgents(this.config).agents]);
    return this.availableDigest;
  }
}
