import { join } from 'node:path';
import { PassThrough, Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import { describe, expect, it } from 'vitest';
import { scene } from '../cli/support.js';
import { CLI, project } from '../support/cli.js';
import { calls, parts, recite, subagent } from '../support/script.js';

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
    const server = {
      name: 'ed',
      command: process.execPath,
      args: [join(import.meta.dirname, '../workspace/mcp-server.mjs')],
      env: [],
    };
    await prompt(
      await open({ mcpServers: [server] }),
      'See',
      { type: 'resource', resource: { uri: 'file:///a.txt', text: 'unsaved words' } },
      { type: 'resource_link', name: 'b.txt', uri: 'file:///b.txt' },
    );
    expect(said()).toMatch(/a\.txt.*unsaved words.*file:\/\/\/b\.txt/s);
    expect(all.model.requests[0].tools.join()).toContain('mcp__ed__');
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
