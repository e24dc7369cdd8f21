import { lstatSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { resolveConfig } from '../../../config/resolve.js';
import type { Config } from '../../../config/schema.js';
import { invalid } from '../../../contract/errors.js';
import type { Json } from '../../../contract/message.js';
import { load } from '../../../util/files/paths.js';
import { FILES, writeFiles } from './project.js';
import { serveScript } from './server.js';

const launchSchema = z.object({ demo: z.string().regex(/[\\/]offshoot-demo-\w+$/) });

export const newDemoFolder = (): string => mkdtempSync(join(tmpdir(), 'offshoot-demo-'));

/** Kept with the demo's run, whose children go on in the same folder if they are retried. */
export const demoLaunch = (folder: string): Json => ({ demo: folder });
export const demoFolderOf = (launch: Json): string | undefined => launchSchema.safeParse(launch).data?.demo;

/** Puts the demo's project in a folder, and starts its scripted model. Both last until this process ends. */
export async function setUpDemo(folder: string, kept?: Config): Promise<{ config: Config; modelUrl: string }> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const { uid } = lstatSync(folder);
  if (uid !== (process.getuid?.() ?? uid)) throw invalid(`The demo's folder ${folder} is now another user's.`);
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  writeFiles(folder, FILES);
  const modelUrl = await serveScript();
  const config = resolveConfig({
    cwd: folder,
    ...(kept && { state: kept.state, stateIsNamed: kept.stateIsNamed }),
    models: { default: { model: 'scripted', baseUrl: modelUrl } },
    tools: [load.resolve('#built/src/frontends/cli/demo/tools')],
    agents: [],
    concurrency: 8,
  });
  return { config, modelUrl };
}
