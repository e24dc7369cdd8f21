import { isTrusted } from '../../config/discover.js';
import type { Profile } from '../../contract/child.js';
import { type FileRules, type Policy, permits } from '../../contract/policy.js';
import { attempt } from '../../util/errors.js';
import type { Redactor } from '../../util/text.js';
import { Instructions, SKILL_FOLDERS } from '../../workspace/sandbox/instructions.js';
import { workingTools } from '../../workspace/tools/definitions.js';

/** A fan-out reads a folder's files once, and a server that runs for days still sees them change. */
const FRESH_MS = 1000;
const MAX_CACHED = 256;

export const hasWorkingTools = ({ sandbox, toolFilter }: Policy): boolean =>
  workingTools(sandbox).some((name) => permits(toolFilter, name));

/** Adds the project's instructions to profiles. Children with equal instructions still share one profile. */
export class ProjectInstructions {
  private readonly texts = new Map<string, { text: string | undefined; readAt: number }>();
  private readonly profiles = new WeakMap<Profile, Map<string | false, Profile>>();

  constructor(
    private readonly rules: FileRules,
    private readonly redact: Redactor,
  ) {}

  /** A fork has what its parent was given, so that it begins as its parent did. */
  addTo(profile: Profile, cwd: string, isWanted: boolean, forked: Profile | undefined): Profile {
    if (!isWanted) return this.with(profile, false);
    if (!hasWorkingTools(profile.policy)) return profile;
    return this.with(profile, forked && forked.instructions !== false ? forked.instructions : this.textIn(cwd));
  }

  private textIn(cwd: string): string | undefined {
    const known = this.texts.get(cwd);
    const now = performance.now();
    if (known && now - known.readAt < FRESH_MS) return known.text;
    const instructions = new Instructions(cwd, this.rules).addProject();
    if (attempt(() => isTrusted(cwd))) instructions.addSkills(cwd, SKILL_FOLDERS);
    const text = this.redact(instructions.text);
    if (this.texts.size >= MAX_CACHED) this.texts.clear();
    this.texts.set(cwd, { text, readAt: now });
    return text;
  }

  with(base: Profile, instructions: Profile['instructions']): Profile {
    if (instructions === undefined) return base;
    const derived = this.profiles.get(base) ?? new Map<string | false, Profile>();
    const known = derived.get(instructions);
    if (known) return known;
    // Providers keep what they prepare for a profile under its plan, so each profile has plans of its own.
    const route = base.route.map((place) => ({ ...place, plan: { ...place.plan } }));
    const profile = { ...base, route, instructions };
    if (derived.size >= MAX_CACHED) derived.clear();
    this.profiles.set(base, derived.set(instructions, profile));
    return profile;
  }
}
