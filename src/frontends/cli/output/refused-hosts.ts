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

  lines(): string[] {
    if (this.hosts.size === 0) return [];
    const hosts = [...this.hosts].sort();
    const more = this.hasMore ? ', and more' : '';
    return [
      `Refused hosts: ${hosts.join(', ')}${more}. If you trust them, add to your list: --network ${shellWord(hosts.join(','))}`,
    ];
  }
}
