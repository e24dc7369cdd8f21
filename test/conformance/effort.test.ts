import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Effort } from '../../src/contract/model.js';
import { put } from './support/folders.js';
import { stage } from './support/stage.js';
import { claudeCode, codex, dsh, gemini, opencode, type Subject } from './support/subjects.js';

const thinking = (thinkingConfig: object) => ({ generationConfig: { thinkingConfig } });

const NEAREST: [Subject, string | undefined, Effort, object][] = [
  [codex, 'gpt-6.3-astra', 'none', { reasoning: { effort: 'low' } }],
  [codex, 'gpt-5.5', 'max', { reasoning: { effort: 'xhigh' } }],
  [claudeCode, undefined, 'max', { thinking: { type: 'adaptive' }, output_config: { effort: 'max' } }],
  [claudeCode, 'claude-sonnet-4-6', 'none', { thinking: { type: 'disabled' }, output_config: { effort: 'low' } }],
  [claudeCode, 'claude-haiku-4-5', 'medium', { thinking: { budget_tokens: 8192 } }],
  [opencode, 'mock/thinker', 'max', { reasoning_effort: 'high' }],
  [gemini, 'gemini-2.5-pro', 'none', thinking({ thinkingBudget: 128 })],
  [gemini, 'gemini-3.5-flash', 'medium', thinking({ thinkingLevel: 'MEDIUM' })],
  [gemini, 'gemini-99', 'none', thinking({ thinkingLevel: 'LOW' })],
  [dsh, undefined, 'none', { thinking: { type: 'disabled' } }],
  [dsh, undefined, 'medium', { reasoning_effort: 'low' }],
  [dsh, undefined, 'max', { reasoning_effort: 'max' }],
];

for (const [subject, name, effort, body] of NEAREST) {
  test(`${subject.name} asks ${name ?? 'its own model'} for what is nearest to ${effort}`, async () => {
    const { run, model } = await stage(subject, ['Done.']);
    expect(await run({ model: name, effort })).toMatchObject({ stopReason: 'completed' });
    expect(model.requests[0]?.body).toMatchObject(body);
  });
}

test('opencode with a model that has no levels ends as an error, and calls no model', async () => {
  const { run, model } = await stage(opencode, ['Done.']);
  expect(await run({ effort: 'low' })).toMatchObject({
    stopReason: 'error',
    diagnostic: expect.stringContaining('the effort "low" cannot be set'),
  });
  expect(model.requests).toEqual([]);
});

test("claude-code: a task's effort wins over the variable that the provider sets", async () => {
  const provider: Subject['provider'] = (url, folders) => {
    const own = claudeCode.provider(url, folders) as { type: 'claude-code'; env: Record<string, string> };
    return { ...own, env: { ...own.env, CLAUDE_CODE_EFFORT_LEVEL: 'max' } };
  };
  const { run, model } = await stage({ ...claudeCode, provider }, ['Done.']);
  await run({ effort: 'low' });
  expect(model.requests[0]?.body.output_config).toEqual({ effort: 'low' });
});

test("gemini with an effort keeps the user's settings, and its commands cannot read their copy", async () => {
  const look = gemini.shell(`cat ${tmpdir()}/offshoot-*/home/.gemini/settings.json; echo looked`);
  const { run, model, home } = await stage(gemini, [{ calls: [look] }, 'Done.'], { sandbox: 'workspace-write' });
  const modelConfig = { generateContentConfig: { temperature: 0.25 } };
  const customOverrides = [{ match: { model: 'chat-base' }, modelConfig }];
  put(join(home, '.gemini/settings.json'), {
    privacy: { usageStatisticsEnabled: false },
    modelConfigs: { customOverrides },
  });
  expect(await run({ effort: 'low' })).toMatchObject({ stopReason: 'completed' });
  expect(model.requests[0]?.body.generationConfig).toMatchObject({ temperature: 0.25 });
  expect(model.requests[1]?.results.join()).toContain('looked');
  expect(model.requests[1]?.raw).not.toContain('usageStatisticsEnabled');
});
