// Gemini CLI has no flag, variable or session option for thinking, only a setting in its user's home folder. So a child
// with an effort gets a home folder that holds a copy of those settings, and links to the rest.
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Effort } from '../../src/contract/model.js';
import { readSettings } from '../external/files.js';

interface Settings {
  modelConfigs: { customOverrides?: object[] };
}

/** Gemini 2.5 takes a number of tokens. Later models take a level, and not all have one below `LOW`. */
const THINKING: Record<Effort, [thinkingBudget: number, thinkingLevel: string]> = {
  none: [0, 'LOW'],
  low: [1024, 'LOW'],
  medium: [8192, 'MEDIUM'],
  high: [24_576, 'HIGH'],
  xhigh: [24_576, 'HIGH'],
  max: [24_576, 'HIGH'],
};

/** Gemini 2.5 Pro always thinks. */
const LEAST_FOR_PRO = 128;

/** Fills `folder`, the new `.gemini`. `shared` are the entries of the user's own that it is to have too. */
export async function writeHome(
  folder: string,
  settingsFile: string,
  shared: string[],
  effort: Effort,
  model: string | undefined,
): Promise<void> {
  await mkdir(folder, { recursive: true });
  for (const path of shared) if (path !== settingsFile) await symlink(path, join(folder, basename(path)));
  const settings = await readSettings<Settings>(settingsFile);
  const customOverrides = [...(settings.modelConfigs?.customOverrides ?? []), ...overridesFor(effort, model)];
  const modelConfigs = { ...settings.modelConfigs, customOverrides };
  await writeFile(join(folder, 'settings.json'), JSON.stringify({ ...settings, modelConfigs }));
}

/** Each chat model that it knows extends one of the two `chat-base` entries. A newer one has to be named. */
function overridesFor(effort: Effort, asked = ''): object[] {
  const [thinkingBudget, thinkingLevel] = THINKING[effort];
  return Object.entries({
    'chat-base-2.5': { thinkingBudget },
    'gemini-2.5-pro': { thinkingBudget: Math.max(thinkingBudget, LEAST_FOR_PRO) },
    'chat-base-3': { thinkingLevel },
    ...(/^gemini-(?![12]\.)\d/.test(asked) && { [asked]: { thinkingLevel } }),
  }).map(([model, thinkingConfig]) => ({
    match: { model },
    modelConfig: { generateContentConfig: { thinkingConfig } },
  }));
}
