import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { Ajv } from 'ajv';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { readConfigFile } from '../src/config/file.js';
import { project } from './support/cli.js';
import { call, setUp, temporaryFolder } from './support/runtime.js';

const PAGES = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];
const read = (file) => readFileSync(file, 'utf8');

const blocks = (language) =>
  PAGES.flatMap((page) =>
    [...read(page).matchAll(new RegExp(`^\`\`\`(?:${language})\n(.*?)^\`\`\``, 'gms'))].map(([, code]) => ({
      page,
      code,
    })),
  );

describe('the config', () => {
  const isValid = new Ajv({ strict: false, logger: false }).compile(JSON.parse(read('dist/offshoot.schema.json')));

  it.each(blocks('yaml'))('in $page is accepted by Offshoot and by its JSON Schema', ({ code }) => {
    expect(readConfigFile(join(temporaryFolder({ 'c.yaml': code }), 'c.yaml')).settings).not.toEqual({});
    expect(isValid(parse(code)) || isValid.errors).toBe(true);
  });

  it.each(['concurency: 1', 'budget: { timeout: 90 }', 'sandbox: none', 'providers: { a: { type: acp } }'])(
    '"%s" is refused by both',
    (code) => {
      expect(() => readConfigFile(join(temporaryFolder({ 'c.yaml': code }), 'c.yaml'))).toThrow();
      expect(isValid(parse(code))).toBe(false);
    },
  );
});

it.each(blocks('js|ts').filter(({ code }) => code.includes('runtime.close()')))(
  'the program in $page runs',
  async ({ code }) => {
    const { model } = await setUp(() => 'HELLO');
    const cwd = temporaryFolder({ 'example.mjs': code.replace('http://127.0.0.1:8080/v1', model.url) });
    mkdirSync(join(cwd, 'node_modules'));
    symlinkSync(resolve('.'), join(cwd, 'node_modules/offshoot'));
    expect(
      (await promisify(execFile)(process.execPath, ['example.mjs'], { cwd, env: { HOME: cwd } })).stdout,
    ).toContain('HELLO');
  },
);

it('the tools module in the docs serves a child', async () => {
  const { code } = blocks('js').find((block) => block.code.startsWith('export default ['));
  const { run } = await setUp(({ results }) => results[0] ?? call('lookup', { id: '7' }), {
    files: { 'tools.mjs': code },
    tools: ['tools.mjs'],
  });
  expect(JSON.parse((await run('x')).output)).toMatchObject({ id: '7' });
});

it('every command and flag in a shell example exists', async () => {
  const { run } = project();
  const used = new Map();
  for (const { code } of blocks('sh')) {
    for (const [, command, rest] of code
      .replaceAll('\\\n', '')
      .matchAll(/(?:^|[|&] |-- |npx )offshoot ([a-z]+)([^|#\n]*)/gm)) {
      used.set(command, [...(used.get(command) ?? []), ...(rest.replace(/'.*?'/g, '').match(/--[a-z-]+/g) ?? [])]);
    }
  }
  expect(used.size).toBeGreaterThan(5);
  for (const [command, flags] of used) {
    const { stdout } = await run([command, '--help']);
    expect(stdout).toContain(`offshoot ${command}`);
    expect(flags.filter((flag) => !stdout.includes(`${flag} `))).toEqual([]);
  }
});

it("every Claude or GPT model in an example is one that its vendor's SDK lists, and has not deprecated", () => {
  const sources = ['examples', 'src/frontends/cli'].flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: 'utf8' }).flatMap((name) =>
      /\.(ts|mjs)$/.test(name) ? join(folder, name) : [],
    ),
  );
  const examples = [...PAGES, ...sources].map(read).join('\n');
  const named = [...examples.matchAll(/(?:--model |model: ['"]?)((?:claude|gpt)-[\w.-]*\w)/g)].map(([, id]) => id);
  const listed = ['@anthropic-ai/sdk/resources/messages/messages.d.ts', 'openai/resources/shared.d.ts']
    .flatMap((file) => read(`node_modules/${file}`).match(/^export type (Chat)?Model = .*/m)?.[0])
    .join();
  const deprecated = read('node_modules/@anthropic-ai/sdk/internal/data/deprecated-models.mjs');
  expect(named.length).toBeGreaterThan(3);
  expect(named.filter((id) => !listed.includes(`'${id}'`) || deprecated.includes(`'${id}'`))).toEqual([]);
});

const PACKED = ['README.md', ...JSON.parse(read('package.json')).files];

it.each(PAGES)('every link in %s leads somewhere in the package', (page) => {
  const slugOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .trim()
      .replaceAll(' ', '-');
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return (
      !existsSync(target) ||
      !PACKED.includes(target.split('/')[0]) ||
      (anchor &&
        !read(target)
          .match(/^#+ .*/gm)
          .map(slugOf)
          .includes(anchor))
    );
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
