import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { presetOf } from '../../../providers/acp/info.js';
import { claudeCode } from '../../../providers/claude-code/info.js';
import { fitsStrictMode } from '../../../providers/codex/thread.js';
import { agentEnvironment } from '../../../providers/external/environment.js';
import { jsonIn } from '../../../providers/external/input.js';
import { modelFor } from '../../../providers/external/model.js';
import { Recorder } from '../../../providers/external/recorder.js';
import { resolveConfig } from '../../../src/config/resolve.js';

const settings = (provider: object) => resolveConfig({ providers: { it: provider } } as never).providers.it as never;

test("the usage events of a turn add up to each step's last total", () => {
  fc.assert(
    fc.property(fc.array(fc.array(fc.nat(10_000), { minLength: 1 })), (steps) => {
      let sum = 0;
      const report = (event) => {
        sum += event.inputTokens ?? 0;
      };
      const recorder = new Recorder({ cwd: '/', report, protectedFolders: [] }, 'any');
      for (const totals of steps) {
        recorder.beginStep();
        for (const inputTokens of totals) recorder.usage.setStep({ inputTokens, outputTokens: 0 });
      }
      expect(sum).toBe(steps.reduce((all, totals) => all + (totals.at(-1) ?? 0), 0));
      recorder.usage.setTurn({ inputTokens: 77, outputTokens: 0 });
      expect(sum).toBe(77);
    }),
    { seed: 5 },
  );
});

test.each([
  ['{"a":1}', { a: 1 }],
  ['Here {it} is:\r\n```json\r\n{"a":1}\r\n```\r\nDone.', { a: 1 }],
  ['The answer is {"a":{"b":"}"}}.', { a: { b: '}' } }],
  ['No object here.', undefined],
  ['```\n{"a":1}\n```\nor\n```\n{"a":2}\n```', undefined],
])('the object in %j', (answer, object) => {
  expect(jsonIn(answer)).toEqual(object);
});

test("an agent gets its vendor's key and what its provider names, and no other", () => {
  vi.stubEnv('ANTHROPIC_API_KEY', 'own');
  vi.stubEnv('OPENAI_API_KEY', 'other');
  vi.stubEnv('AWS_PROFILE', 'named');
  const env = agentEnvironment(claudeCode, settings({ type: 'claude-code', passEnv: ['AWS_PROFILE'] }));
  expect([env.ANTHROPIC_API_KEY, env.OPENAI_API_KEY, env.AWS_PROFILE]).toEqual(['own', undefined, 'named']);
});

test("a provider with a key of its own does not get the user's usual one", () => {
  vi.stubEnv('ANTHROPIC_API_KEY', 'usual');
  const env = agentEnvironment(claudeCode, settings({ type: 'claude-code', env: { ANTHROPIC_AUTH_TOKEN: 'gateway' } }));
  expect([env.ANTHROPIC_API_KEY, env.ANTHROPIC_AUTH_TOKEN]).toEqual([undefined, 'gateway']);
});

test.each([
  ['opencode', [], 'opencode'],
  ['npx', ['-y', '@google/gemini-cli@0.72.0', '--acp'], 'gemini'],
  ['node', ['/opt/gemini-cli/bundle/gemini.js'], 'gemini'],
  ['goose', ['acp'], 'none'],
  ['goose', ['acp', '--provider', 'gemini'], 'none'],
])('%s %j is recognised as %s', (command, args, preset) => {
  expect(presetOf(settings({ type: 'acp', command, args }))).toBe(preset);
});

test.each([
  ['codex', undefined, 'own'],
  ['codex', 'default', 'own'],
  ['codex', 'sonnet', 'own'],
  ['claude-code', 'sonnet', 'sonnet'],
  ['codex', 'fast', 'gpt-fast'],
  ['codex', 'gpt-other', 'gpt-other'],
])('on %s, the model %s is %s', (type, asked, model) => {
  const config = resolveConfig({ models: { default: { model: 'local' }, fast: { model: 'gpt-fast' } } });
  expect(modelFor(asked, settings({ type, model: 'own' }), config)).toBe(model);
});

test('Codex is given a schema only if strict mode would accept it', () => {
  const closed = {
    type: 'object',
    properties: { a: { type: 'string' } },
    required: ['a'],
    additionalProperties: false,
  };
  expect(fitsStrictMode(closed)).toBe(true);
  expect(fitsStrictMode({ ...closed, required: [] })).toBe(false);
  expect(fitsStrictMode({ ...closed, properties: { a: { type: 'array', items: { type: 'object' } } } })).toBe(false);
});
