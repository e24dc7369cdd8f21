import { resolve } from 'node:path';
import { unauthorized } from '../contract/errors.js';
import type { OverridesInput } from './overrides.js';
import type { Config } from './schema.js';

export interface LoadConfigOptions {
  /** The project's folder. */
  cwd?: string;
  /** As `--config`, or with `false` as `--no-config`. */
  file?: string | false;
  /** As the flags of these names. */
  overrides?: OverridesInput;
}

/** Reads the user's config and the project's as the command line does where it has nobody to ask. */
export async function loadConfig(options: LoadConfigOptions = {}): Promise<Config> {
  const { parse, strictObject } = await import('../contract/parse.js');
  const { chooseFile } = await import('./discover.js');
  const { overridesSchema } = await import('./overrides.js');
  const { layerConfig } = await import('./layers.js');
  const cwd = resolve(options.cwd ?? '.');
  const { file, untrusted } = chooseFile(cwd, options.file);
  if (untrusted) {
    throw unauthorized(
      `The folder of ${untrusted} is not trusted, and a config can run code and receive your keys. ` +
        'Name it as "file" to use it, pass "file: false" to go on without it, or run "offshoot trust" there.',
    );
  }
  const overrides = parse(strictObject(overridesSchema.shape), options.overrides ?? {});
  return layerConfig({ cwd, file, overrides });
}
