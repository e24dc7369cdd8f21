import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough, Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import { describe, expect, it } from 'vitest';
import { CLI, project } from '../../support/cli.js';
import { calls, eventually, parts, recite, subagent } from '../../support/script.js';
import { scene } from '../cli/support.js';

const SERVER = {
  command: process.execPath,
  args: [join(import.meta.dirname, '../../workspace/mcp-servers/mcp-server.mjs')],
};

/** Starts the built agent, with the official client at the other end, as an editor would. */
async function editor(all, args = all.flags) {
  const started = all.start(['acp', ...args], { input: null });
  const { stdin, stdout } = started.process;
  const updates = [];
  const { agent } = acp
    .client({ name: 'editor' })
    .onNotification('session/update', ({ params }) => void updates.push(params.update))
    .connect(acp.ndJsonStream(Writable.toWeb(stdin), Readable.toWeb(stdout.pipe(new PassThrough()))));
  await agent.request('initialize', { protocolVersion: 1, clientCapabilities: {} });
  const place = { cwd: all.cwd, mcpServers: [] };
  return {
    agent,
    updates,
    place,
    open: async (more = {}) => (await agent.request('session/new', { ...place, ...more })).sessionId,
    prompt: (sessionId, text, ...blocks) =>
      agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }, ...blocks] }),
    said: (kind = 'agent_message_chunk') =>
      updates.flatMap(({ sessionUpdate, content }) => (sessionUpdate === kind ? content.text : [])).join('|'),
    leave() {
      stdin.end();
      return started.done;
    },
  };
}

describe('offshoot acp', () => {
  it('streams text, shows calls and subagents, and gives the usage of the whole tree', async () => {
    const usage = { input: 100, output: 10 };
    const all = await scene(
      { 'notes.txt': 'marmalade' },
      parts({
        lead: [
          { ...calls({ name: 'read_file', args: { path: 'notes.txt' } }, subagent('helper')), usage },
          { chunks: ['All ', 'done.'], usage },
        ],
        helper: [{ text: 'Helped.', usage }],
      }),
    );
    const { open, prompt, updates, said } = await editor(all);
    expect(await prompt(await open(), 'lead')).toMatchObject({ stopReason: 'end_turn', usage: { totalTokens: 330 } });
    expect(said().replaceAll('|', '')).toBe('All done.');

    const shown = updates.filter(({ sessionUpdate }) => sessionUpdate === 'tool_call');
    expect(shown).toMatchObject([
      { title: 'read_file notes.txt', kind: 'read', locations: [{ path: join(all.cwd, 'notes.txt') }] },
      { title: 'subagent helper' },
      { title: 'Subagent: helper' },
    ]);
    const ends = shown.map(({ toolCallId }) => updates.findLast((update) => update.toolCallId === toolCallId));
    expect(ends.map(({ status, content }) => `${status} ${content[0].content.text}`)).toEqual([
      expect.stringMatching(/^completed .*marmalade/s),
      expect.stringMatching(/^completed .*Helped\./s),
      'completed Helped.',
    ]);
  });

  it("passes on attached files and links, and offers the editor's MCP servers", async () => {
    const all = await scene({}, recite);
    const { open, prompt, said } = await editor(all);
    await prompt(
      await open({ mcpServers: [{ name: 'ed', ...SERVER, env: [] }] }),
      'See',
      { type: 'resource', resource: { uri: 'file:///a.txt', text: 'unsaved words' } },
      { type: 'resource_link', name: 'b.txt', uri: 'file:///b.txt' },
    );
    expect(said()).toMatch(/a\.txt.*unsaved words.*file:\/\/\/b\.txt/s);
    expect(all.model.requests[0].tools.join()).toContain('mcp__ed__');
  });

  it("goes on without those of the editor's servers that fail, and takes the others' settings literally", async () => {
    const all = await scene({}, parts({ go: [calls({ name: 'mcp__ed__env_get', args: { name: 'A' } }), recite] }));
    const { open, prompt, said } = await editor(all);
    const literal = ['$', '{UNSET}'].join('');
    const mcpServers = [
      { name: 'gone', command: join(all.cwd, 'missing'), args: [], env: [] },
      { name: 'typo', type: 'http', url: 'no address', headers: [] },
      { name: 'ed', ...SERVER, env: [{ name: 'A', value: literal }] },
    ];
    expect(await prompt(await open({ mcpServers }), 'go')).toMatchObject({ stopReason: 'end_turn' });
    expect(said()).toMatch(/"typo" did not start.*"gone" did not start/s);
    expect(said()).toContain(literal);
  });

  it("stores nothing of the editor's servers but names, and is resumed only with servers of those names", async () => {
    const all = await scene({ 'c.json': { mcpServers: { ed: SERVER } } }, ({ results }) =>
      results.length > 0 ? results[0] : calls({ name: 'mcp__ed__pid', args: {} }),
    );
    const { open, prompt, leave } = await editor(all);
    const mcpServers = [{ name: 'ed', ...SERVER, env: [{ name: 'DSN', value: 'a-private-word' }] }];
    void prompt(await open({ mcpServers }), 'hold').catch(() => {});
    await all.asked('hold');
    await leave();
    all.release();

    const files = readdirSync(join(all.cwd, '.offshoot'), { withFileTypes: true }).filter((file) => file.isFile());
    expect(files.map((file) => readFileSync(join(file.parentPath, file.name))).join()).not.toContain('a-private-word');
    expect(await all.run(['resume'])).toMatchObject({ status: 2, stderr: expect.stringContaining('MCP server "ed"') });
    const { json } = await all.run(['resume', '--config', 'c.json', '--json']);
    expect(json).toMatchObject([{ stopReason: 'completed', output: expect.stringMatching(/^\d+$/) }]);
  });

  it('stops background subagents with a cancelled prompt, and keeps their notices for the next one', async () => {
    const lead = [calls(subagent('hold', { run_in_background: true })), 'Waiting.', 'Next.'];
    const all = await scene({}, parts({ lead }));
    const { agent, open, prompt, updates, said } = await editor(all);
    const sessionId = await open();
    const cancelled = prompt(sessionId, 'lead');
    await all.asked('hold');
    await eventually(async () => expect((await all.run(['list', '--json'])).json[0].state).toBe('waiting'));
    await agent.notify('session/cancel', { sessionId });
    expect(await cancelled).toMatchObject({ stopReason: 'cancelled' });
    const { toolCallId } = updates.find(({ title }) => title === 'Subagent: hold');
    expect(updates.findLast((update) => update.toolCallId === toolCallId).status).toBe('failed');

    await eventually(async () => expect((await all.run(['list', '--json'])).json[1].stopReason).toBe('aborted'));
    await prompt(sessionId, 'and now');
    expect(said()).toBe('Waiting.|Next.');
    expect(all.model.requests).toHaveLength(4);
    expect(all.model.requests[3].prompt).toMatch(/subagent-settled.*and now/s);
  });

  it('cancels the prompt of a session that is closed, and leaves nothing to resume', async () => {
    const all = await scene();
    const { agent, open, prompt } = await editor(all);
    const sessionId = await open();
    const cancelled = prompt(sessionId, 'hold');
    await all.asked('hold');
    await agent.request('session/close', { sessionId });
    expect(await cancelled).toMatchObject({ stopReason: 'cancelled' });
    expect((await all.run(['list', '--json'])).json).toMatchObject([{ state: 'idle', stopReason: 'aborted' }]);
  });

  it('does not carry on a session in another folder than the editor names', async () => {
    const all = await scene();
    const { agent, open, prompt } = await editor(all, [...all.flags, '--state', join(all.home, 'state')]);
    const sessionId = await open();
    await prompt(sessionId, 'first');
    await agent.request('session/close', { sessionId });
    await expect(agent.request('session/resume', { cwd: all.home, sessionId })).rejects.toThrow(`works in ${all.cwd}`);
  });

  it('cancels one session, takes its next prompt, and leaves another alone', async () => {
    const all = await scene();
    const { agent, open, prompt } = await editor(all);
    const [first, second] = [await open(), await open()];
    const [cancelled, other] = [prompt(first, 'hold one'), prompt(second, 'hold two')];
    await Promise.all([all.asked('hold one'), all.asked('hold two')]);
    await expect(prompt(first, 'too soon')).rejects.toThrow('still answering');
    await agent.notify('session/cancel', { sessionId: first });
    expect(await cancelled).toMatchObject({ stopReason: 'cancelled' });
    expect(await prompt(first, 'next')).toMatchObject({ stopReason: 'end_turn' });
    all.release();
    expect(await other).toMatchObject({ stopReason: 'end_turn' });
  });

  it('replays a session in a new process, and answers the new prompt instead of one that was cut off', async () => {
    const all = await scene();
    const before = await editor(all);
    const sessionId = await before.open();
    await before.prompt(sessionId, 'first');
    void before.prompt(sessionId, 'hold').catch(() => {});
    await all.asked('hold');
    expect((await before.leave()).status).toBe(0);

    const { agent, place, prompt, said } = await editor(all);
    await agent.request('session/load', { ...place, sessionId });
    expect([said('user_message_chunk'), said()]).toEqual(['first|hold', 'echo first']);
    expect(await prompt(sessionId, 'third')).toMatchObject({ stopReason: 'end_turn' });
    expect(all.model.requests.at(-1).raw).toMatch(/first.*echo first.*third/s);
    expect(all.model.requests).toHaveLength(3);
  });

  it('does not carry on a session under a wider sandbox than its own', async () => {
    const all = await scene();
    const before = await editor(all, [...all.flags, '--sandbox', 'full-access']);
    const sessionId = await before.open();
    await before.prompt(sessionId, 'first');
    await before.agent.request('session/close', { sessionId });
    const { agent, place } = await editor(all);
    await expect(agent.request('session/resume', { ...place, sessionId })).rejects.toThrow('--sandbox full-access');
  });

  it('gives the cause of a stop that ACP has no word for', async () => {
    const all = await scene();
    const { open, prompt } = await editor(all, [...all.flags, '--timeout', '50ms']);
    await expect(prompt(await open(), 'hold')).rejects.toMatchObject({ data: { stopReason: 'timeout' } });
  });

  it('refuses what it cannot do, in words, and goes on', async () => {
    const all = await scene();
    const { agent, open, prompt, place } = await editor(all);
    await expect(open({ cwd: 'here' })).rejects.toThrow('absolute path');
    await expect(open({ cwd: join(all.cwd, 'missing') })).rejects.toThrow('is not a folder');
    await expect(prompt('nobody', 'x')).rejects.toThrow('is not open');
    await expect(agent.request('session/load', { ...place, sessionId: 'nobody' })).rejects.toThrow('no session');
    const sessionId = await open();
    await expect(prompt(sessionId, 'x', { type: 'audio', data: '', mimeType: 'audio/wav' })).rejects.toThrow('audio');
    expect(await prompt(sessionId, 'x')).toMatchObject({ stopReason: 'end_turn' });
  });

  it('ends a chain of backends that leads back to itself', async () => {
    const self = { type: 'acp', command: process.execPath, args: [CLI, 'acp'] };
    const { run } = project({ '~/.config/offshoot/offshoot.yaml': { providers: { self }, defaultProvider: 'self' } });
    const { json } = await run(['run', '--prompt', 'x', '--max-depth', '1', '--json']);
    expect(json).toMatchObject([{ stopReason: 'error', diagnostic: expect.stringContaining('would pass maxDepth') }]);
  });

  it("says that it does not use an untrusted folder's config", async () => {
    const all = await scene({ 'offshoot.yaml': 'sandbox: full-access' });
    const { open, prompt, said } = await editor(all);
    await prompt(await open(), 'x');
    expect(said()).toContain('does not use its offshoot.yaml');
    expect(all.model.requests[0].tools).not.toContain('bash');
  });
});
