import { resolve } from 'node:path';
import { chooseFile } from '../../config/discover.js';
import { layerConfig, type Origin } from '../../config/layers.js';
import type { Overrides } from '../../config/overrides.js';
import type { Config } from '../../config/schema.js';
import { type CommonFlags, given } from './flags.js';

/** The configuration for a command that starts work. An untrusted project file is asked about, or refused. */
export async function configure(
  flags: CommonFlags,
  overrides: Overrides = {},
): Promise<{ config: Config; origin: Origin }> {
  const { file, untrusted } = projectConfig(flags);
  const agreed = untrusted && (await (await import('./trust.js')).askToTrust(untrusted));
  const origin = { cwd: process.cwd(), ...given({ file: agreed ? untrusted : file }), overrides };
  return { config: await loadWith(origin, flags), origin };
}

/** An origin is stored in the state folder and so does not name it. That comes from the flags. */
export const loadWith = (origin: Origin, { state }: CommonFlags): Promise<Config> =>
  layerConfig({ ...origin, overrides: { ...origin.overrides, ...(state && { state: resolve(state) }) } });

export const projectConfig = ({ config }: CommonFlags): ReturnType<typeof chooseFile> =>
  chooseFile(process.cwd(), config);

/** A child could otherwise read the answers that `--expect` takes from the task file. */
export const withAnswersHidden = (config: Config, file: string | undefined, expect: string | undefined): Config =>
  expect === undefined || !file || file === '-' ? config : { ...config, hidden: [...config.hidden, resolve(file)] };
