import { shellWord } from './text.js';

const MAX_NAMED = 20;

/** The hosts that a run's tasks were refused. */
export class RefusedHosts {
  private readonly hosts = new Set<string>();
  private hasMore = false;

  add(hosts: readonly string[] = []): void {
    for (const host of hosts) {
      if (this.hosts.size < MAX_NAMED) this.hosts.add(host);
      else this.hasMore ||= !this.hosts.has(host);
    }
  }

  /** The flag replaces the config's list, so it repeats the hosts that were `allowed`. */
  lines(allowed: readonly string[] | undefined): string[] {
    if (this.hosts.size === 0) return [];
    const hosts = [...this.hosts].sort();
    const more = this.hasMore ? ', and more' : '';
    const flag = `--network ${shellWord([...new Set([...(allowed ?? []), ...hosts])].join(','))}`;
    return [`Refused hosts: ${hosts.join(', ')}${more}. If you trust them, ${allowed ? 'pass' : 'add'} ${flag}`];
  }
}
