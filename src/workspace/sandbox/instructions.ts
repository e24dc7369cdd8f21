import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { splitAgentFile } from '../../config/agents/header.js';
import type { FileRules } from '../../contract/policy.js';
import { attempt } from '../../util/errors.js';
import { entriesOf, isBinary, pathsIn, readBytes } from '../../util/files/io.js';
import { isWithin, realPath, repositoryOf, slashed, upFrom } from '../../util/files/paths.js';
import { head, oneLine } from '../../util/text.js';
import { Access } from './access.js';

/** Every step of every child pays for them. */
const MAX_CHARS = 64_000;
const MAX_FILE_BYTES = 4 * 2 ** 20;
const MAX_FILES = 200;
/** Any word after an @ is tried as a file. */
const MAX_TRIES = 2000;
/** For imports, as in Claude Code. */
const MAX_DEPTH = 5;
const MAX_DESCRIPTION_CHARS = 1024;

const CODE = /^ {0,3}(```|~~~).*?^ {0,3}\1|`[^`\n]*`/gms;
const IMPORT = /(?<=^|\s)@((?:\\ |\S){1,300})/g;

export const SKILL_FOLDERS = ['.agents/skills', '.claude/skills', '.codex/skills'];

/** The folders whose instructions and settings apply in `cwd`, from the top of its repository down. */
export function projectFolders(cwd: string): string[] {
  const folder = realPath(cwd);
  const top = repositoryOf(folder) ?? folder;
  return upFrom(folder)
    .filter((each) => isWithin(top, each))
    .reverse();
}

/** Collects instruction files as one text for a model. Each file is taken once, however many names it has. */
export class Instructions {
  /** The folder of each skill that was listed. */
  readonly skills: string[] = [];
  private readonly sections: string[] = [];
  private readonly seen = new Set<string>();
  private room = MAX_CHARS;
  private tries = 0;

  constructor(
    private readonly cwd: string,
    private readonly rules: FileRules,
  ) {}

  get text(): string | undefined {
    return this.sections.join('\n\n') || undefined;
  }

  addProject(): this {
    for (const folder of projectFolders(this.cwd)) {
      const agents = existsSync(join(folder, 'AGENTS.override.md')) ? 'AGENTS.override.md' : 'AGENTS.md';
      this.addFiles(folder, [agents, 'CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md', '.claude/rules']);
    }
    return this;
  }

  /** Each name is a file or a folder of Markdown files. Their links and imports reach nothing outside `folder`. */
  addFiles(folder: string, names: string[]): this {
    const present = names.map((name) => join(folder, name)).filter((path) => existsSync(path));
    const access = this.accessTo(folder);
    for (const file of present.flatMap((path) => markdownAt(path, access))) this.add(file, access);
    return this;
  }

  /** Only says which skills there are. The model reads one when it needs it. */
  addSkills(folder: string, names: string[]): this {
    const files = names.flatMap((name) => pathsIn(join(folder, name))).map((skill) => join(skill, 'SKILL.md'));
    const lines = files.flatMap((file) => {
      const { path = file, text = '' } = this.read(file, this.accessTo(folder)) ?? {};
      const description = descriptionOf(text);
      if (description) this.skills.push(dirname(path));
      return description ? `- ${this.show(path)}: ${description}` : [];
    });
    if (lines.length > 0) this.push('Skills. When one fits your task, read its file and follow it:', lines.join('\n'));
    return this;
  }

  private add(file: string, access: Access, depth = 0): void {
    const { path, text } = this.read(file, access) ?? {};
    if (!path || !text) return;
    this.push(`Instructions from ${this.show(file)}:`, text);
    if (depth === MAX_DEPTH) return;
    for (const [, name = ''] of head(text, MAX_CHARS).replace(CODE, '').matchAll(IMPORT)) {
      const written = name.replaceAll('\\ ', ' ').replace(/#.*|[.,;:!?)]+$/, '');
      this.add(resolve(dirname(path), written), access, depth + 1);
    }
  }

  /** Gives nothing for what is missing, was read before, or is closed to a read-only child in that folder. */
  private read(file: string, access: Access): { path: string; text: string } | undefined {
    if (this.seen.size >= MAX_FILES || ++this.tries > MAX_TRIES) return undefined;
    return attempt(() => {
      const path = access.resolve(file, 'read');
      if (this.seen.has(path)) return undefined;
      const bytes = readBytes(path, MAX_FILE_BYTES);
      this.seen.add(path);
      const text = textOf(bytes);
      return access.holdsSecret(path, text) ? undefined : { path, text };
    });
  }

  private push(heading: string, text: string): void {
    const kept = head(text, Math.max(0, this.room));
    this.room -= kept.length;
    const rest = kept.length < text.length ? '\n[Cut for length. Read the file if you need the rest.]' : '';
    this.sections.push(`${heading}\n\n${kept}${rest}`);
  }

  private accessTo(cwd: string): Access {
    return new Access({ cwd, sandbox: 'read-only', rules: this.rules });
  }

  /** A project's paths are relative, so that they also hold in a worktree of it. */
  private show(file: string): string {
    const [top = this.cwd] = projectFolders(this.cwd);
    return slashed(isWithin(top, file) ? relative(realPath(this.cwd), file) : file);
  }
}

/** A link may lead out of the project, or round in a circle. */
function markdownAt(path: string, access: Access, visited = new Set<string>()): string[] {
  if (/\.md$/i.test(path)) return [path];
  const folder = attempt(() => access.resolve(path, 'list'));
  if (!folder || visited.has(folder) || visited.size >= MAX_TRIES) return [];
  visited.add(folder);
  return entriesOf(folder).flatMap(({ name }) => markdownAt(join(path, name), access, visited));
}

function textOf(bytes: Buffer): string {
  const isUtf16 = bytes[0] === 0xff && bytes[1] === 0xfe;
  if (!isUtf16 && isBinary(bytes)) return '';
  return bytes
    .toString(isUtf16 ? 'utf16le' : 'utf8')
    .replace(/\r\n?/g, '\n')
    .trim();
}

/** Gives nothing for a skill that only a person may start. */
function descriptionOf(skill: string): string | undefined {
  const fields = Object.fromEntries(attempt(() => splitAgentFile(skill, () => true).fields) ?? []);
  const { description, 'disable-model-invocation': isForPeople } = fields;
  return typeof description === 'string' && !isForPeople ? oneLine(description, MAX_DESCRIPTION_CHARS) : undefined;
}
