import { expect, onTestFinished, test } from 'vitest';
import { project } from '../../support/cli.js';
import { type MockScript, startMockModel } from '../../support/mock-model.js';
import { call } from '../../support/runtime.js';
import { recite } from '../../support/script.js';
import { startSite } from '../../support/sites.js';
import { git } from '../../support/workspace.js';

/** Each prompt is a tool and its one argument. */
const obey: MockScript = (request) => {
  const [, tool = '', value] = /^(\w+) (.*)/.exec(request.firstPrompt) ?? [];
  return request.step > 0 ? recite(request) : call(tool, tool === 'bash' ? { command: value } : { url: value });
};

async function setUp(files = {}) {
  const model = await startMockModel(obey);
  onTestFinished(() => model.close());
  const folder = project(files);
  const run = (...args: string[]) => folder.run(['run', ...args, '--model', 'mock', '--base-url', model.url]);
  return { ...folder, model, run };
}

test('results list the pages, and the summary gives a flag that allows what was refused', async () => {
  const [a, b] = [await startSite(() => '<h1>Anvils</h1>'), await startSite()];
  const { run } = await setUp({ 'sites.csv': `name,site\nAcme,${a.url}\nBolt,${b.url}\n` });
  const args = ['sites.csv', '--prompt', 'web_fetch {{site}}', '--ordered', '--network', a.host];
  const { json, stderr } = await run(...args, '--json');
  expect(json).toMatchObject([
    { output: expect.stringContaining('# Anvils'), artifacts: [{ type: 'page', url: `${a.url}/` }] },
    { artifacts: [], refusedHosts: [b.host] },
  ]);
  const flag = /Refused hosts: .* (--network \S+)$/m.exec(stderr)?.[1] ?? '';
  const again = await run(...args.slice(0, -2), ...flag.split(' '));
  expect(again.stdout).toContain(`read: ${b.url}/`);
  expect(again.stdout + again.stderr).not.toMatch(/changed:|Refused/);
});

test('with no list, the summary names the hosts that a command failed to reach', async () => {
  const site = await startSite();
  const { run } = await setUp();
  const { stderr } = await run('--prompt', `bash curl -sS http://a.test ${site.url}`, '--sandbox', 'workspace-write');
  expect(stderr).toContain(`pass --network a.test,${site.host}`);
  expect(site.requests).toEqual([]);
});

test('a named run does again only the tasks whose pages have changed, or whose commands used the network', async () => {
  const pages = { '/same': 'a', '/changes': 'b' };
  const site = await startSite(({ url = '' }, response) => pages[url] ?? void response.writeHead(404).end());
  const prompts = [
    ...['same', 'changes', 'appears'].map((path) => `web_fetch ${site.url}/${path}`),
    `bash curl -s ${site.url}/same`,
    'bash true',
  ];
  const { run } = await setUp({ 'tasks.txt': prompts.join('\n') });
  const reused = async () =>
    (
      await run(
        'tasks.txt',
        '--name',
        'n',
        '--network',
        site.host,
        '--sandbox',
        'workspace-write',
        '--json',
        '--ordered',
      )
    ).json.map(({ reused = false }) => reused);
  await reused();
  expect(await reused()).toEqual([true, true, true, false, true]);
  Object.assign(pages, { '/changes': 'c', '/appears': 'd' });
  expect(await reused()).toEqual([true, false, false, false, true]);
});

test("a task's check and a merge's check reach the list from a worktree, and a check's refusal is in the summary", async () => {
  const site = await startSite();
  const { run, cwd } = await setUp({
    'a.txt': 'a',
    'tasks.txt': `bash curl -so b.txt ${site.url}\nbash curl -so c.txt ${site.url}`,
  });
  for (const command of ['init -b main', 'add -A', 'commit -m First']) git(cwd, ...command.split(' '));
  const flags = ['tasks.txt', '--sandbox', 'workspace-write', '--network', site.host, '--rounds', '1'];
  expect((await run(...flags, '--check', `curl -f ${site.url}/check`, '--merge', 'out')).status).toBe(0);
  expect([git(cwd, 'show', 'out:b.txt'), git(cwd, 'show', 'out:c.txt')]).toEqual(['hello', 'hello']);
  expect(site.requests.filter((path) => path === '/check').length).toBeGreaterThan(2);

  const { stderr } = await run(...flags, '--isolation', 'worktree', '--check', 'curl -f http://a.test');
  expect(stderr).toMatch(/2 check-failed.*--network localhost:\d+,a\.test$/ms);
});

test("a table's cell narrows the list, and a bad host is refused with its place and no password", async () => {
  const { run } = await setUp({
    'tasks.csv': 'prompt,Network\na," A.test; https://b.test/ "\nb,\nc,[]\n',
    'bad.csv': 'prompt,network\na,a.test/docs\n',
  });
  const { json } = await run('tasks.csv', '--network', '*', '--dry-run', '--json');
  expect(json.slice(0, 3).map(({ policy }) => policy.network)).toEqual([['a.test', 'b.test'], ['*'], undefined]);
  expect((await run('bad.csv', '--network', '*')).stderr).toMatch(/bad.csv.*2.*network: "a.test" has a path/);
  const { stderr } = await run('tasks.csv', '--network', 'redis://me:swordfish@localhost');
  expect(stderr).toMatch(/^(?!.*swordfish).*network: A host has no user or password/s);
});

test("an untrusted folder's config gives no network", async () => {
  const site = await startSite();
  const { run, model } = await setUp({ 'offshoot.yaml': `network: ["${site.host}"]` });
  expect((await run('--prompt', `web_fetch ${site.url}`)).stderr).toContain('not trusted');
  await run('--prompt', `web_fetch ${site.url}`, '--no-config');
  expect(model.requests[0]?.tools).not.toContain('web_fetch');
  expect(site.requests).toEqual([]);
});

test("a definition's WebFetch is web_fetch, and the user is told once of the tools that it does not get", async () => {
  const { run, model } = await setUp({
    'tasks.txt': 'glob a\nglob b\n',
    '.claude/agents/scout.md': '---\nname: scout\ntools: Read, WebFetch, WebSearch, Bash\n---\nScout.',
    '.claude/agents/hermit.md': '---\nname: hermit\ndisallowedTools: WebFetch\n---\nStay.',
  });
  const told = async (...flags: string[]) =>
    (await run('tasks.txt', ...flags)).stderr.match(/(?<=does not get these of its tools: ).*/g);
  expect(await told('--agent', 'scout')).toEqual([
    'WebFetch (needs --network), WebSearch, bash (needs --sandbox workspace-write).',
  ]);
  expect(await told('--agent', 'scout', '--network', '*', '--sandbox', 'workspace-write')).toEqual(['WebSearch.']);
  expect(model.requests.at(-1)?.tools).toEqual(['read_file', 'bash', 'web_fetch']);
  expect(await told('--agent', 'hermit', '--network', '*')).toBeNull();
  expect(model.requests.at(-1)?.tools).toEqual(['read_file', 'glob', 'grep']);
});
