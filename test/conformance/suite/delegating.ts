import { expect, test } from 'vitest';
import { gate } from '../../support/script.js';
import { type Answers, open, stage, stall, startModel } from '../support/stage.js';
import type { Subject } from '../support/subjects.js';

export function delegating(subject: Subject) {
  const { served, toDelegate } = subject;
  if (!served) {
    test('a task that may delegate is refused', async () => {
      const { start } = await stage(subject, []);
      await expect(start({ delegate: true })).rejects.toMatchObject({ code: 'UNSUPPORTED_CAPABILITY' });
    });
    return;
  }
  const calls = (tool: string, args: object) => ({ calls: [{ name: served(tool), args }] });
  const helper = { description: 'helper', prompt: 'Help.', provider: 'helper' };

  // A parent in its first turn has only its steps for a fork to inherit.
  const inherit = subject.name === 'fork' ? 'steps' : undefined;

  /** The subject, and a spawn provider with a model of its own. They have one slot between them. */
  async function pair(answers: Answers, helpers: Answers) {
    const [helperModel, staged] = [await startModel(helpers), await stage(subject, answers)];
    const { models, providers } = staged.config;
    const own = providers?.subject;
    const config = {
      ...staged.config,
      concurrency: 1,
      delegate: true,
      models: { ...models, helper: { model: 'helper', baseUrl: helperModel.url } },
      providers: {
        subject: { ...own, ...(toDelegate && { env: { ...own.env, ...toDelegate } }) },
        helper: { type: 'spawn', model: 'helper' },
      },
    };
    return { model: staged.model, helperModel, config, runtime: await open(config) };
  }

  test('it reports to its parent, and has a child within our depth limit, all at concurrency 1', async () => {
    const { runtime, model, helperModel } = await pair(
      [calls('report', { message: 'Halfway there.' }), calls('subagent', helper), 'All done.'],
      [
        {
          calls: [
            {
              name: 'subagent',
              args: { ...helper, provider: 'subject', model: 'default', run_in_background: true, inherit },
            },
          ],
        },
        'Waiting.',
        { calls: [{ name: 'subagent', args: helper }] },
        { text: `Quince ${'and more '.repeat(20_000)}` },
        'Top done.',
      ],
    );
    const top = await runtime.start('helper', { prompt: 'Lead.' });
    expect(await top.result).toMatchObject({ stopReason: 'completed', output: 'Top done.' });
    expect(await runtime.listDescendants(top.id)).toMatchObject([
      { provider: 'subject', depth: 2, stopReason: 'completed' },
      { provider: 'helper', depth: 3, stopReason: 'completed' },
    ]);
    expect(helperModel.requests[3]?.results.join()).toContain('would pass maxDepth');
    expect(helperModel.requests[4]?.prompt).toMatch(/Halfway there\..*All done\./s);
    // The long result is cut by us, with the way to read on, and not by the agent.
    const seen = model.requests[2]?.results.join() ?? '';
    expect(seen).toMatch(/Quince( and more)+[ a-z]*\\?n?\s*\[Cut at \d+ of 180007 characters/);
    expect(model.requests).toHaveLength(3);
  });

  if (subject.subagentTool) {
    test('resumed in mid-call, it finds its child again, and starts no second one', async () => {
      const resumed = gate();
      const { runtime, model, helperModel, config } = await pair(
        [calls('subagent', helper), calls('subagent', helper), 'Finished.'],
        [stall(), { text: 'Quince.', until: resumed.opened }],
      );
      const parent = await runtime.start('subject', { prompt: 'Lead.' });
      await helperModel.request(0);
      await runtime.suspend();
      expect(model.requests).toHaveLength(1);

      const again = await open({ ...config, concurrency: 2 });
      void model.request(1).then(resumed.open);
      const results = [];
      for await (const result of again.resume(parent.run)) results.push(result);
      expect(results).toMatchObject([{ stopReason: 'completed', output: 'Finished.' }]);
      expect(model.requests[2]?.results.join()).toContain('Quince.');
      expect(await again.listChildren(parent.id)).toHaveLength(1);
    });
  }
}
