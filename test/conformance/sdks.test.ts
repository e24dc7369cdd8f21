import { execFile } from 'node:child_process';
import { copyFileSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { startMockModel } from '../support/mock-model.js';
import { calls, parts, recite, subagent } from '../support/script.js';
import { makeFolders, put } from './support/folders.js';

const ROOT = join(import.meta.dirname, '../..');

/** A user's project, with Offshoot and the SDKs installed in it. */
function usersProject() {
  const folders = makeFolders();
  const modules = join(folders.cwd, 'node_modules');
  mkdirSync(modules);
  symlinkSync(ROOT, join(modules, 'offshoot'));
  for (const name of ['ai', '@ai-sdk', '@openai'])
    symlinkSync(join(ROOT, 'test/sdks/node_modules', name), join(modules, name));
  return folders;
}

test.each(['ai-sdk', 'openai-agents'])(
  'the %s example fans out, and its model sees a refusal as an error',
  async (name) => {
    const output_schema = { type: 'object', properties: { n: { type: 'number' } } };
    const tasks = [
      { description: 'a', prompt: 'first' },
      { description: 'b', prompt: 'count', output_schema },
    ];
    const model = await startMockModel(
      parts({
        Have: [calls({ name: 'fan_out', args: { tasks } }, subagent('x', { provider: 'nobody' })), recite],
        count: [calls({ name: 'structured_output', args: { n: 2 } })],
      }),
    );
    onTestFinished(() => model.close());
    const { cwd, home } = usersProject();
    copyFileSync(join(ROOT, `examples/${name}.mjs`), join(cwd, 'main.mjs'));
    const env = { HOME: home, MODEL_URL: model.url };
    const { stdout } = await promisify(execFile)(process.execPath, ['main.mjs'], { cwd, env });

    expect(stdout).toMatch(/first done.*\{"n":2\}.*Unknown provider "nobody"/s);
    const { parameters, strict } = model.requests[0].body.tools[0].function;
    expect([parameters.required, strict]).toEqual([['description', 'prompt'], false]);
    expect(parameters.properties.output_schema.additionalProperties).not.toBe(false);
  },
);

test("the tools have the types that each SDK's own API asks for", async () => {
  const { cwd } = usersProject();
  put(
    join(cwd, 'main.mts'),
    `import { Agent, tool } from '@openai/agents';
    import { jsonSchema, type ToolSet } from 'ai';
    import { aiSdkTools, type Client, openAiAgentsTools } from 'offshoot';
    declare const client: Client;
    export const tools: ToolSet = aiSdkTools(client, jsonSchema);
    export const agent = new Agent({ name: 'Lead', tools: openAiAgentsTools(client, tool) });`,
  );
  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', 'main.mts'];
  const tsc = promisify(execFile)(process.execPath, [join(ROOT, 'node_modules/.bin/tsc'), ...flags], { cwd });
  expect((await tsc.catch((failure) => failure)).stdout).toBe('');
});
