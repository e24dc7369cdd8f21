import type { Access } from '../../src/workspace/sandbox/access.js';

const MAX_NAMED = 8;

const HEADINGS = {
  ignored: 'Ignored by git, so not searched unless given as the path',
  link: 'Linked folders, so not searched unless given as the path',
  binary: 'Binary, so not searched',
  unreadable: 'Too large or unreadable, so not searched',
};

/** What a search passed over, so that finding nothing is not taken to mean that nothing is there. */
export class Skipped {
  private readonly paths = new Map<keyof typeof HEADINGS, string[]>();
  private secrets = 0;

  constructor(private readonly access: Access) {}

  readonly add = (why: keyof typeof HEADINGS | 'secret', path: string): void => {
    if (why === 'secret') this.secrets++;
    else if (!this.paths.get(why)?.push(path)) this.paths.set(why, [path]);
  };

  /** Beside results, only what nobody would expect is worth its tokens. */
  notes(hasResults: boolean): string {
    const notes = [...this.paths].flatMap(([why, paths]) => {
      if (hasResults && why !== 'unreadable') return [];
      const more = paths.length > MAX_NAMED ? `, and ${paths.length - MAX_NAMED} more` : '';
      return `${HEADINGS[why]}: ${paths
        .slice(0, MAX_NAMED)
        .map((path) => this.access.show(path))
        .join(', ')}${more}`;
    });
    if (this.secrets > 0 && !hasResults) notes.push('Files that may hold secrets were not searched.');
    return notes.map((note) => `\n[${note}]`).join('');
  }
}
