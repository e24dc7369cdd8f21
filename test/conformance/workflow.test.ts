// The scripts of test/script/run.test.ts, on the real Claude Code. Both must give the values that the cases name.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { CLI } from '../support/cli.js';
import { startMockModel } from '../support/mock-model.js';
import { INNER_SCRIPT, obedient, SHARED_CASES, scriptOf } from '../support/workflow.js';
import { PATH, PROGRAMS } from './support/agents.js';
import { makeFolders, put } from './support/folders.js';
import { claudeCode, codex } from './support/subjects.js';

const valuesOf = (names) => Object.fromEntries(names.map((name) => [name, SHARED_CASES[name][1]]));

function scriptFor(names) {
  const steps = names.map(
    (name) => `values[${JSON.stringify(name)}] = await (async () => { ${SHARED_CASES[name][0]} })()`,
  );
  return scriptOf(`const values = {}\n${steps.join('\n')}\nreturn values`);
}

async function machine(script: string, lead?: Parameters<typeof startMockModel>[0]) {
  const model = await startMockModel((request) =>
    lead && request.raw.includes('You lead.') && !/SAY|GIVE|FAIL/.test(request.firstPrompt)
      ? lead(request)
      : obedient(request),
  );
  onTestFinished(() => model.close());
  const folders = makeFolders();
  put(join(folders.cwd, 'script.js'), script);
  put(join(folders.cwd, '.claude/workflows/other.js'), INNER_SCRIPT);
  async function run(program: string, words: string[], env = {}) {
    const running = promisify(execFile)(program, words, {
      cwd: folders.cwd,
      env: { PATH, HOME: folders.home, ...env },
    });
    running.child.stdin?.end();
    return (await running).stdout;
  }
  return { folders, model, run };
}

test('Claude Code gives the same values as Offshoot', async () => {
  const names = Object.keys(SHARED_CASES);
  let value: unknown;
  const { folders, model, run } = await machine(scriptFor(names), ({ raw, step }) => {
    const file = /<output-file>(.*?)<\/output-file>/.exec(raw)?.[1];
    if (file) value = JSON.parse(readFileSync(file, 'utf8')).result;
    return step === 0 ? { calls: [{ name: 'Workflow', args: { scriptPath: join(folders.cwd, 'script.js') } }] } : 'ok';
  });
  await run(
    PROGRAMS.claude,
    ['-p', 'You lead.', '--allowedTools', 'Workflow'],
    claudeCode.provider(model.url, folders).env,
  );
  expect(value).toEqual(valuesOf(names));
});

test.each([claudeCode, codex])('a script runs with $name as its agents', async (subject) => {
  const script = scriptOf(
    `return parallel([{ model: 'haiku' }, { agentType: 'Explore' }].map((options) => () => agent('SAY x', options)))`,
  );
  const { folders, model, run } = await machine(script);
  put(join(folders.root, 'c.json'), { providers: { agent: subject.provider(model.url, folders) } });
  const words = ['workflow', 'script.js', '--config', join(folders.root, 'c.json'), '--provider', 'agent', '--json'];
  expect(JSON.parse(await run(process.execPath, [CLI, ...words])).value).toEqual(['x', 'x']);
  expect(model.requests.some(({ body }) => body.model?.includes('haiku'))).toBe(subject === claudeCode);
});

test('Codex runs a script through the MCP server', async () => {
  const names = ['text', 'schema', 'pipeline'];
  const { folders, model, run } = await machine(scriptFor(names), ({ results }) =>
    results.length > 0
      ? results.join()
      : { calls: [{ name: 'mcp__offshoot.workflow', args: { scriptPath: 'script.js' } }] },
  );
  const { env } = codex.provider(model.url, folders);
  put(join(folders.home, '.config/offshoot/offshoot.yaml'), {
    models: { default: { model: 'mock', baseUrl: model.url } },
  });
  await run(PROGRAMS.codex, ['mcp', 'add', 'offshoot', '--', process.execPath, CLI, 'mcp'], env);
  put(join(folders.home, '.codex/config.toml'), 'default_tools_approval_mode = "approve"\nrequired = true\n', 'a');
  const answer = await run(PROGRAMS.codex, ['exec', '--skip-git-repo-check', 'You lead.'], env);
  expect(answer.replaceAll('\\"', '"')).toContain(JSON.stringify(valuesOf(names)));
});
