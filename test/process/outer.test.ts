import { describe, expect, it } from 'vitest';
import { scene } from '../frontends/cli/support.js';
import { connect, task } from '../frontends/mcp/support.js';
import { CLI } from '../support/cli.js';

describe('an Offshoot inside a child', () => {
  /** Runs a child whose shell runs Offshoot, as an agent would run an MCP server: with a filtered environment. */
  async function nested(flags: string[]) {
    const all = await scene({}, ({ prompt, results }) => {
      if (prompt !== 'outer') return undefined;
      const inner = `${process.execPath} ${CLI} run --prompt inner --state inner ${all.flags.join(' ')}`;
      return (
        results[0] ?? { calls: [{ name: 'bash', args: { command: `env -i HOME=$HOME ${inner} 2>&1; echo end` } }] }
      );
    });
    const { json } = await all.run([
      'run',
      '-p',
      'outer',
      '--json',
      '--sandbox',
      'full-access',
      ...all.flags,
      ...flags,
    ]);
    return [json[0].output, all.times('inner')];
  }

  it('runs where the child has room for it', async () => {
    expect(await nested([])).toEqual([expect.stringContaining('echo inner'), 1]);
  });

  it("keeps to the child's depth limit, even with no environment", async () => {
    expect(await nested(['--max-depth', '1'])).toEqual([expect.stringContaining('would pass maxDepth'), 0]);
  });

  it.each(['--tokens', '--run-tokens'])('starts nothing that %s could not count', async (flag) => {
    expect(await nested([flag, '1000000'])).toEqual([expect.stringContaining('could not count'), 0]);
  });

  it('serves MCP tools only to a child that may delegate, and under its sandbox', async () => {
    const all = await scene();
    const inside = (delegate: boolean) => {
      const policy = { sandbox: 'read-only', toolFilter: {}, delegate, maxDepth: 3 };
      const env = { OFFSHOOT_PARENT: JSON.stringify({ depth: 1, policy }) };
      return connect(all, [...all.flags, '--sandbox', 'full-access'], { env });
    };
    expect(await (await inside(false)).subagentTool()).toBeUndefined();
    await (await inside(true)).call('subagent', task('a'));
    expect(all.model.requests[0].tools).toEqual(['read_file', 'glob', 'grep']);
  });
});
