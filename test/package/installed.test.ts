import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { nodeProgram } from '../../scripts/conda.mjs';
import { startMockModel } from '../support/mock-model.js';
import { firstLine } from '../support/processes.js';
import { call } from '../support/runtime.js';

const run = promisify(execFile);
const checkout = resolve('.');
const NODES = { [process.version]: process.execPath, v22: nodeProgram(22), v24: nodeProgram(24) };

const SERVICE = `
  import { createRuntime, defineTool, type SubagentStopReason, type ToolContext } from 'offshoot';
  import { z } from 'zod';

  interface Shop { customer: string }
  const orders = { name: 'orders', description: '', execute: (_: unknown, { context }: ToolContext<Shop>) => context.customer };
  const refund = defineTool({
    name: 'refund',
    description: '',
    parameters: z.object({ amount: z.number() }),
    needsApproval: ({ amount }, { context }: ToolContext<Shop>) => amount > context.customer.length,
    // @ts-expect-error: the context has no such field
    execute: ({ amount }, { context }) => [amount.toFixed(), context.other],
  });
  const models = { default: { baseUrl: process.argv[2], model: 'mock' } };
  const runtime = await createRuntime({ models, tools: [orders, refund] });
  const context: Shop = { customer: 'c-17' };
  const child = await runtime.start('spawn', { prompt: 'count', context, outputSchema: z.object({ count: z.number() }) });
  const { structured, stopReason } = await child.result;
  const typed: [SubagentStopReason, number | undefined] = [stopReason, structured?.count];
  // @ts-expect-error: the schema has no such field
  structured?.other;
  console.log(typed.join());
  await runtime.close();`;

const SOURCES = {
  async 'npm pack'(root) {
    await run('npm', ['pack', '--pack-destination', root], { cwd: checkout });
    return join(
      root,
      readdirSync(root).find((name) => name.endsWith('.tgz')),
    );
  },
  'a git URL': () => `git+file://${checkout}`,
};

it('passes publint', async () => {
  expect((await run('npx', ['publint', '--strict'])).stdout).toContain('All good');
});

describe.each(Object.keys(SOURCES))('installed from %s', (source) => {
  const root = mkdtempSync(join(tmpdir(), 'offshoot-installed-'));
  const cwd = join(root, 'app');
  const bin = join(cwd, 'node_modules/.bin/offshoot');
  let model;

  beforeAll(async () => {
    mkdirSync(cwd);
    writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }');
    writeFileSync(join(cwd, 'notes.txt'), 'marmalade');
    await run('npm', ['install', await SOURCES[source](root)], { cwd });
    model = await startMockModel(
      ({ prompt, results }) =>
        results[0] ??
        (prompt === 'count' ? call('structured_output', { count: 3 }) : call('read_file', { path: 'notes.txt' })),
    );
  });
  afterAll(async () => {
    await model?.close();
    rmSync(root, { recursive: true, force: true });
  });

  it('brings no agent, no peer and no compiler', () => {
    const unwanted = [
      'typescript',
      'esbuild',
      'node-gyp',
      'bullmq',
      'ioredis',
      'ai',
      '@opentelemetry/sdk-trace-node',
      '@openai',
      '@anthropic-ai/sdk',
      '@anthropic-ai/claude-code',
      '@deepseek-ai',
    ];
    expect(unwanted.filter((name) => existsSync(join(cwd, 'node_modules', name)))).toEqual([]);
  });

  it('has types that a strict project compiles against', async () => {
    writeFileSync(join(cwd, 'service.ts'), SERVICE);
    const options = [
      '--strict',
      '--module',
      'nodenext',
      '--target',
      'es2023',
      '--types',
      'node',
      '--typeRoots',
      join(checkout, 'node_modules/@types'),
    ];
    expect(await run(join(checkout, 'node_modules/.bin/tsc'), [...options, 'service.ts'], { cwd })).toMatchObject({
      stdout: '',
    });
  });

  describe.each(Object.keys(NODES))('on Node %s', (version) => {
    const options = { cwd, env: { HOME: root, PATH: `${dirname(NODES[version])}:/usr/bin:/bin` } };
    const backend = () => ['--model', 'mock', '--base-url', model.url];

    it('runs the demo', async () => {
      expect((await run('node', ['--version'], options)).stdout).toContain(version);
      expect((await run(bin, ['demo'], options)).stdout).toMatch(/completed.*timeout|timeout.*completed/s);
    });

    it('runs a task against a model server', async () => {
      const { stdout } = await run(bin, ['run', '--prompt', 'read', '--json', ...backend()], options);
      expect(JSON.parse(stdout)).toMatchObject({
        stopReason: 'completed',
        output: expect.stringContaining('marmalade'),
      });
    });

    it('runs as a library', async () => {
      expect(await run('node', ['service.js', model.url], options)).toEqual({ stdout: 'completed,3\n', stderr: '' });
    });

    it('serves MCP', async () => {
      const client = new Client({ name: 'test', version: '0' });
      onTestFinished(() => client.close());
      await client.connect(new StdioClientTransport({ command: bin, args: ['mcp', ...backend()], ...options }));
      const { content } = await client.callTool({
        name: 'subagent',
        arguments: { description: 'read', prompt: 'read' },
      });
      expect(content[0].text).toContain('marmalade');
    });

    it('serves the dashboard', async () => {
      const ui = spawn(bin, ['ui', '--json'], options);
      onTestFinished(() => ui.kill() && once(ui, 'exit'));
      const { origin, token } = JSON.parse(await firstLine(ui.stdout));
      const get = async (path) =>
        (await fetch(origin + path, { headers: { authorization: `Bearer ${token}` } })).text();
      expect(await get('/')).toContain('main.js');
      expect((await get('/main.js')).length).toBeGreaterThan(50_000);
      expect(await get('/api/runs')).toContain('"id"');
    });
  });
});
