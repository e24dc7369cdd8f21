import { chmodSync, existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { project } from '../../support/cli.js';
import { eventually } from '../../support/script.js';
import { scene } from '../cli/support.js';
import { connect, task } from './support.js';

describe.each(['legacy', 'modern'])('offshoot mcp, to a %s client', (era) => {
  it("fans out in the client's root", async () => {
    const all = await scene({ 'sub/notes.txt': 'marmalade' }, ({ results }) =>
      results[0] ? `read ${results[0]}` : { calls: [{ name: 'read_file', args: { path: 'notes.txt' } }] },
    );
    const { client, call } = await connect(all, all.flags, { era, roots: ['/no/such/folder', join(all.cwd, 'sub')] });
    expect(client.getProtocolEra()).toBe(era);
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual([
      ...[
        'subagent',
        'fan_out',
        'workflow',
        'job_output',
        'job_kill',
        'send_message',
        'interrupt_agent',
        'list_agents',
      ],
    ]);
    const { text, isError } = await call('fan_out', { tasks: [task('a'), task('b')] });
    expect([isError, text.match(/marmalade/g)?.length]).toEqual([false, 2]);
    expect(['.offshoot', 'sub/.offshoot'].map((name) => existsSync(join(all.cwd, name)))).toEqual([false, true]);
  });

  it('sends progress, and kills the child of a call that is cancelled', async () => {
    const all = await scene();
    const { call } = await connect(all, all.flags, { era });
    const cancel = new AbortController();
    const messages = [];
    const onprogress = ({ message }) => messages.push(message);
    const cancelled = call('subagent', task('hold'), { signal: cancel.signal, onprogress }).catch(() => 'cancelled');
    await all.asked('hold');
    await eventually(() => expect(messages).toContain('1 running, 0 done'));
    cancel.abort();
    expect(await cancelled).toBe('cancelled');
    await all.model.requests[0].closed;
    expect((await call('job_output', { wait: 'all' })).text).toContain('stop_reason="aborted"');
  });

  it('marks only list_agents as read-only, and answers an unknown tool with a protocol error', async () => {
    const all = await scene();
    const { client, call } = await connect(all, all.flags, { era });
    const { tools } = await client.listTools();
    expect(tools.filter(({ annotations }) => annotations.readOnlyHint).map(({ name }) => name)).toEqual([
      'list_agents',
    ]);
    await expect(call('subagnet')).rejects.toMatchObject({ code: -32602 });
  });

  it("tells of a mistake in the user's config, and serves once that is mended", async () => {
    const file = '~/.config/offshoot/offshoot.yaml';
    const all = await scene({ [file]: 'defaultProvider: claude' });
    const { client, call, subagentTool } = await connect(all, all.flags, { era });
    expect((await client.listTools()).tools).toMatchObject([
      { name: 'check_setup', description: expect.stringMatching(/offshoot\.yaml:1.*"claude".*"claude-code"/) },
    ]);
    expect(await call('check_setup')).toMatchObject({ isError: true });
    all.write(file, 'defaultProvider: spawn');
    expect((await call('check_setup')).text).toContain('ready');
    expect(await subagentTool()).toBeDefined();
  });

  it('says when the providers change', async () => {
    const all = await scene();
    const entry = [join(import.meta.dirname, 'changing-server.mjs')];
    const { client, transport, subagentTool } = await connect(all, [], { era, entry });
    const changed = new Promise((resolve) =>
      client.setNotificationHandler('notifications/tools/list_changed', resolve),
    );
    if (era === 'modern') await client.listen({ toolsListChanged: true });
    expect((await subagentTool()).description).not.toContain('- late');
    process.kill(transport.pid, 'SIGUSR2');
    await changed;
    expect((await subagentTool()).description).toContain('- late');
  });
});

describe('offshoot mcp', () => {
  it('hands back ids before the timeout, and gives the result with a later call', async () => {
    const all = await scene();
    const { call } = await connect(all, all.flags, { name: 'claude-code', env: { MCP_TOOL_TIMEOUT: '50' } });
    const { texts, isError } = await call('subagent', task('hold'));
    expect([isError, ...texts]).toEqual([
      false,
      expect.stringContaining('<subagent-progress subagent_id='),
      expect.stringContaining('Call job_output'),
    ]);
    all.release();
    await eventually(async () =>
      expect((await call('list_agents')).texts[1]).toMatch(/<subagent-settled.*\necho hold/),
    );
  });

  it.each([
    ['any', 'Request timed out'],
    ['codex-mcp-client', 'MCP request cancelled by caller'],
  ])('keeps the work of a call that meets the timeout of %s client', async (name, reason) => {
    const all = await scene();
    const { call } = await connect(all, all.flags, { name });
    const timeout = new AbortController();
    const lost = call('subagent', task('hold'), { signal: timeout.signal }).catch(() => {});
    await all.asked('hold');
    timeout.abort(new Error(reason));
    await lost;
    await call('list_agents');
    all.release();
    expect((await call('job_output', { wait: 'all' })).text).toContain('echo hold');
  });

  it.each([
    ['codex-mcp-client', 10_000],
    ['claude-code', 40_000],
  ])('fits a result to %s', async (name, limit) => {
    const all = await scene({}, () => 'x'.repeat(100_000));
    const { text } = await (await connect(all, all.flags, { name })).call('subagent', task('long'));
    expect(text).toContain('Read on with job_output');
    expect(Math.ceil(text.length / 1000) * 1000).toBe(limit);
  });

  it.each(['EOF', 'SIGINT', 'SIGKILL'])('leaves its children to a new connection after %s', async (how) => {
    const all = await scene();
    const first = await connect(all, all.flags);
    const cut = first.call('subagent', task('hold')).catch(() => {});
    await all.asked('hold');
    const closed = new Promise((resolve) => Object.assign(first.client, { onclose: resolve }));
    if (how === 'EOF') void first.client.close();
    else process.kill(first.transport.pid, how);
    await Promise.all([closed, cut]);
    all.release();

    const { call } = await connect(all, all.flags);
    const { agents } = JSON.parse((await call('list_agents')).texts[0]);
    expect([agents, all.times('hold')]).toMatchObject([[{ label: 'hold', state: 'suspended' }], 1]);
    const { text } = await call('job_output', { subagent_ids: [agents[0].subagent_id], wait: 'all' });
    expect(text).toMatch(/stop_reason="completed".*\necho hold/);
  });

  it('gives each of several servers in one folder its own children', async () => {
    const all = await scene();
    const servers = await Promise.all([0, 1, 2].map(() => connect(all, all.flags)));
    const replies = await Promise.all(servers.map(({ call }, n) => call('subagent', task(`task ${n}`))));
    for (const [n, { call }] of servers.entries()) {
      expect(replies[n].texts).toEqual([expect.stringContaining(`echo task ${n}`)]);
      expect(JSON.parse((await call('list_agents')).texts[0]).agents).toMatchObject([{ label: `task ${n}` }]);
    }
  });

  it("lets the command line list a client's children, and send to one", async () => {
    const all = await scene();
    const { call, client } = await connect(all, all.flags);
    const { subagent_id } = JSON.parse((await call('subagent', task('first', { continuable: true }))).texts[0]);
    await client.close();
    expect((await all.run(['list'])).stdout).toContain(subagent_id);
    expect((await all.run(['send', subagent_id, 'second', '--json'])).json).toMatchObject([{ output: 'echo second' }]);
  });

  it('is not listed as a run of no tasks', async () => {
    const all = await scene();
    await (await connect(all, all.flags)).call('subagent', task('a'));
    expect((await all.run(['list', '--runs'])).stdout).toMatch(/:\d\d · \S+ tokens/);
  });

  it('leaves children that offshoot resume can finish, for the next connection to read', async () => {
    const all = await scene();
    const first = await connect(all, all.flags);
    await first.call('subagent', task('hold', { run_in_background: true }));
    await all.asked('hold');
    await first.client.close();
    all.release();
    expect(await all.run(['resume'])).toMatchObject({ status: 0 });
    expect((await all.run(['list', '--json'])).json[1]).toMatchObject({ label: 'hold', stopReason: 'completed' });
    const { texts } = await (await connect(all, all.flags)).call('list_agents');
    expect(JSON.parse(texts[0]).agents).toMatchObject([{ label: 'hold', stop_reason: 'completed' }]);
  });

  it('refuses bad flags before it serves', async () => {
    expect(await project().run(['mcp', '--provider', 'codx'])).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining('"codex"'),
    });
  });
});

describe('with no config', () => {
  async function withAgents(installed: string[], name: string) {
    const all = project();
    const files = installed.map((command) => all.write(`~/bin/${command}`, '#!/bin/sh\n'));
    for (const file of files) chmodSync(file, 0o755);
    return connect(all, [], { name, env: { PATH: dirname(files[0] ?? '/nowhere/x') } });
  }

  it.each([
    [['codex', 'claude'], 'codex-mcp-client', ['codex', 'claude-code'], 'codex'],
    [['codex', 'claude'], 'claude-code', ['codex', 'claude-code'], 'claude-code'],
    [['codex'], 'claude-code', ['codex'], 'codex'],
  ])('and %j installed, %s is offered %j with the default %s', async (installed, name, offered, usual) => {
    const { description, inputSchema } = await (await withAgents(installed, name)).subagentTool();
    expect(inputSchema.properties.provider.enum).toEqual(offered);
    expect(description).toContain(`- ${usual} (default)`);
  });

  it('and no agent, a call says what to install', async () => {
    const { text, isError } = await (await withAgents([], 'test')).call('subagent', task('a'));
    expect([isError, text]).toEqual([true, expect.stringContaining('neither Claude Code nor Codex')]);
  });
});
