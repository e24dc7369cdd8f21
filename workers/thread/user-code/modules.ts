import { pathToFileURL } from 'node:url';
import type { Tool } from '../../../src/contract/tool.js';
import { messageOf } from '../../../src/util/errors.js';
import { checkTool } from '../../../src/workspace/tools/user-tool.js';

export async function loadModule(file: string): Promise<Tool[]> {
  const url = pathToFileURL(file).href;
  try {
    const { default: tools } = await (/\.[cm]?ts$/.test(file) ? importTypeScript(file) : import(url));
    if (!Array.isArray(tools)) throw new Error('its default export must be a list of tools');
    tools.forEach(checkTool);
    return tools;
  } catch (error) {
    const line = (error as Error).stack?.replaceAll(url, file).split(`${file}:`)[1]?.match(/^\d+/)?.[0];
    throw new Error(
      `${file}${line ? `:${line}` : ''}: ${error instanceof SyntaxError ? 'SyntaxError: ' : ''}${messageOf(error)}`,
    );
  }
}

/** Node 20 cannot load TypeScript, and later ones only a part of it. A cache on disk would be code that a child could change. */
async function importTypeScript(file: string): Promise<{ default: unknown }> {
  const { createJiti } = await import('jiti');
  return { default: await createJiti(file, { fsCache: false }).import(file, { default: true }) };
}
