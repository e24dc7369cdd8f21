import { isTrusted } from '../../src/config/discover.js';
import { type InputBlock, textBlocks } from '../../src/contract/message.js';
import type { Turn } from '../../src/contract/provider.js';
import { Instructions } from '../../src/workspace/sandbox/instructions.js';
import { fileRules } from '../../src/workspace/sandbox/rules.js';
import type { AgentInfo, AgentSpec } from './types.js';

const joined = (...texts: (string | false | undefined)[]): string | undefined =>
  texts.filter(Boolean).join('\n\n') || undefined;

/**
 * The project's instructions and the briefing go after the persona or, where an agent cannot take them there, before the
 * prompt. Such an agent knows the date and its folder, so a prompt that needs no more stays bare: it may be a command.
 */
export function placeInstructions(
  { takesInstructionsAsInput }: AgentInfo,
  { descriptor: { profile, check }, briefing }: Turn,
): { persona: string | undefined; opening: InputBlock[] } {
  const { persona, instructions } = profile;
  if (!takesInstructionsAsInput) return { persona: joined(persona, instructions, briefing), opening: [] };
  return {
    persona,
    opening: instructions || check ? textBlocks(`${joined(instructions, briefing)}\n\nYour task:\n\n`) : [],
  };
}

/** Adds what an agent keeps for its user under `home`. Returns the folders of its skills too, to be made readable. */
export function withUsersOwn(
  { persona, isInstructed, tools, cwd, config }: AgentSpec,
  home: string,
  { files = [], skills }: { files?: string[]; skills: string[] },
): { persona: string | undefined; skills: string[] } {
  if (!isInstructed || tools.length === 0) return { persona, skills: [] };
  const own = new Instructions(cwd, fileRules(config)).addFiles(home, files);
  if (isTrusted(config.cwd)) own.addSkills(home, skills);
  return { persona: joined(persona, own.text), skills: own.skills };
}
