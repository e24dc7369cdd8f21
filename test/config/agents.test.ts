import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { defineAgent } from '../../src/config/agents/definition.js';
import { loadAgents } from '../../src/config/agents.js';
import { permits } from '../../src/contract/policy.js';
import { project } from '../support/cli.js';

const file = (header: string, body = 'You review.') => `---\n${header}\n---\n${body}\n`;
const define = (header: string, body?: string) => defineAgent(file(`name: a\n${header}`, body), '/a.md');

describe('an agent definition', () => {
  it("maps Claude Code's keys to ours, and says what it ignored", () => {
    const header = `description: Reviews.\ntools: Read, Edit, WebFetch, lookup\nmodel: sonnet\nmaxTurns: 4\ncolor: red
isolation: worktree\npermissionMode: plan\nprovider: codex\nbudget: { timeout: 90s }`;
    expect(define(header)).toEqual({
      name: 'a',
      description: 'Reviews.',
      file: '/a.md',
      persona: 'You review.',
      toolFilter: { allow: ['read_file', 'edit_file', 'WebFetch', 'lookup'] },
      model: 'sonnet',
      provider: 'codex',
      budget: { maxSteps: 4, timeout: 90_000 },
      isolation: 'worktree',
      sandbox: 'read-only',
      ignored: ['color', 'tool WebFetch'],
    });
  });

  it.each([
    ['model: inherit', undefined],
    ['tools: "*"', undefined],
    ['tools:', []],
    ['tools: []', []],
    ['tools: ""', []],
    ['tools: [Read, Grep]', ['read_file', 'grep']],
    ['tools:\n  - Read\n  - Grep', ['read_file', 'grep']],
    ['tools:\n\t- Read\n\t- Grep', ['read_file', 'grep']],
    ['Tools: read grep', ['read_file', 'grep']],
    ['allowed-tools: Read # not Bash', ['read_file']],
    ['tools:Read,Grep', ['read_file', 'grep']],
    ['tools: Read, Bash(git add:*, rm), Agent(worker)', ['read_file']],
    ['description: Use when: asked\ntools:\n- Read', ['read_file']],
    ['description: Reviews\n  tools: Read', ['read_file']],
    ['description: "Never closed\ntools: Read', ['read_file']],
  ])('with %j allows %j', (header, allow) => {
    expect(define(header).toolFilter.allow).toEqual(allow);
  });

  it('may delegate if it lists the Agent tool', () => {
    expect([define('tools: Read, Agent').delegate, define('tools: Read').delegate]).toEqual([true, undefined]);
  });

  it('denies a whole tool for a rule about it, and a whole MCP server by its name', () => {
    const { toolFilter } = define('disallowedTools: Bash(rm:*), mcp__github');
    const tools = ['bash', 'mcp__github__merge', 'mcp__github2__list', 'grep'];
    expect(tools.filter((tool) => permits(toolFilter, tool))).toEqual(['mcp__github2__list', 'grep']);
  });

  it('keeps a description whose examples start at column 0', () => {
    const description = 'Use it when: code changed.\n<example>\nContext: a diff\nuser: "review"\n</example>';
    expect(define(`description: ${description}\ntools: Read\ncolor: red`)).toMatchObject({
      description,
      toolFilter: { allow: ['read_file'] },
      ignored: ['color'],
    });
  });

  it.each([
    ['tools: Read\ntools: Bash', 'gives tools twice'],
    ['tool: Read', '"tool" looks like a restriction'],
    ['tols: Read', '"tols" looks like a restriction'],
    ['disalowedTools: Bash', 'looks like a restriction'],
    ['description: a: b\npermissions:\n  bash: deny', 'looks like a restriction'],
    ['tools: { write: false }', 'Expected a list of tool names'],
    ['hooks:\n  PreToolUse: [{ matcher: Bash }]', 'hooks guard its tools'],
    ['description: a\n---\nmore\ntools: Read', 'ends its header before its tools'],
    ['isolation: container', 'isolation'],
    ['permissionMode: careful', 'permissionMode'],
    ['maxTurns: few', 'maxTurns'],
    ['budget: { timeout: 90 }', 'with a unit'],
    ['disabled: true', 'disabled'],
  ])('with %j is refused', (header, reason) => {
    expect(() => define(header)).toThrow(reason);
  });

  it('never gains a tool, whatever its description holds', () => {
    const pieces = [
      '\n',
      '\n  ',
      ': ',
      '"',
      "'",
      '|',
      '>',
      '#',
      '[',
      '{',
      '- ',
      '&a',
      '*a',
      '\t',
      'user',
      'x',
      '\n---',
      'tools',
      'Bash',
    ];
    const description = fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((parts) => parts.join(''));
    let loaded = 0;
    fc.assert(
      fc.property(description, (text) => {
        const allowed = (() => {
          try {
            return permits(define(`description: ${text}\ntools: Read`).toolFilter, 'bash');
          } catch {
            return undefined;
          }
        })();
        if (allowed !== undefined) loaded++;
        expect(allowed).not.toBe(true);
      }),
      { seed: 1, numRuns: 3000 },
    );
    expect(loaded).toBeGreaterThan(2400);
  });
});

describe('loadAgents', () => {
  it("searches folders recursively, lets the first name win, and gives each skipped file's reason", () => {
    const { cwd, home } = project({
      'agents/deep/one.md': `\ufeff${file('name: one\ndescription: mine\ntools: Read').replaceAll('\n', '\r\n')}`,
      'agents/unnamed.md': file('description: d'),
      'agents/README.md': 'About these.',
      'agents/notes.md': 'No header.',
      '~/agents/one.md': file('name: one\ndescription: theirs'),
    });
    const { agents, skipped } = loadAgents({
      agents: [join(cwd, 'agents'), join(cwd, 'absent'), join(home, 'agents')],
    });
    expect(agents).toMatchObject([
      { name: 'one', description: 'mine', toolFilter: { allow: ['read_file'] } },
      { name: 'unnamed' },
    ]);
    expect(skipped).toEqual([
      { file: join(cwd, 'agents/notes.md'), reason: expect.stringContaining('no header') },
      { file: join(home, 'agents/one.md'), reason: expect.stringContaining('is taken by') },
    ]);
  });
});
