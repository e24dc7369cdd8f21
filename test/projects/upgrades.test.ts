// The user has version 1 of a package. A child upgrades it in a worktree, from a registry on loopback.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { startSite } from '../support/sites.js';
import { git, project, write } from '../support/workspace.js';
import { realProject, TIMEOUT } from './support.js';

interface Registry {
  url: string;
  put(files: Record<string, string>): void;
  /** Packs these files as the archive `name`, and gives its checksum. */
  pack(name: string, files: Record<string, string>): Promise<Buffer>;
}

interface Tool {
  packages: string[];
  files(url: string): Record<string, string>;
  publish(n: number, registry: Registry): Promise<unknown>;
  install(n: number, url: string): string;
  /** Prints the version that is installed. */
  version: string;
}

const ZIP = 'import sys, zipfile; z = zipfile.ZipFile(sys.argv[1], "w"); [z.write(f) for f in sys.argv[2:]]';

const onNode = (name: string, packages: string[]): Tool => ({
  packages,
  files: (url) => ({ 'package.json': '{}', '.npmrc': `registry=${url}\naudit=false\nupdate-notifier=false` }),
  async publish(n, { url, put, pack }) {
    const own = { name: 'tiny', version: `${n}.0.0` };
    const sum = await pack(`${n}.tgz`, {
      'package/package.json': JSON.stringify(own),
      'package/index.js': `module.exports = ${n}`,
    });
    const dist = { tarball: `${url}/${n}.tgz`, integrity: `sha256-${sum.toString('base64')}` };
    put({
      tiny: JSON.stringify({
        ...own,
        'dist-tags': { latest: own.version },
        versions: { [own.version]: { ...own, dist } },
      }),
    });
  },
  install: (n) => `${name} add tiny@${n}`,
  version: `node -p 'require("tiny")'`,
});

const TOOLS: Record<string, Tool> = {
  npm: onNode('npm', []),
  pnpm: onNode('pnpm', ['pnpm']),
  pip: {
    packages: ['python=3.12', 'pip'],
    files: () => ({ 'a.txt': '' }),
    publish(n, { pack }) {
      const files = {
        'tiny/__init__.py': `print(${n})`,
        [`tiny-${n}.dist-info/METADATA`]: `Metadata-Version: 2.1\nName: tiny\nVersion: ${n}`,
        [`tiny-${n}.dist-info/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true',
      };
      const record = Object.keys(files).map((name) => `${name},,\n`);
      return pack(`tiny-${n}-py3-none-any.whl`, { ...files, [`tiny-${n}.dist-info/RECORD`]: record.join('') });
    },
    install: (n, url) =>
      `echo 'tiny @ ${url}/tiny-${n}-py3-none-any.whl' > requirements.txt; [ -d .venv ] || python -m venv .venv; .venv/bin/pip install -r requirements.txt`,
    version: '.venv/bin/python -Bc "import tiny"',
  },
  go: {
    packages: ['go-nocgo'],
    files: () => ({
      'go.mod': 'module a.test/a\ngo 1.21',
      'a.go': 'package main\nimport "a.test/tiny"\nfunc main() { println(tiny.N) }',
    }),
    publish(n, { put, pack }) {
      const stem = `a.test/tiny/@v/v1.${n}.0`;
      put({ [`${stem}.mod`]: 'module a.test/tiny', [`${stem}.info`]: `{"Version":"v1.${n}.0"}` });
      return pack(`${stem}.zip`, { [`a.test/tiny@v1.${n}.0/a.go`]: `package tiny\nconst N = ${n}` });
    },
    install: (n, url) =>
      `${n === 1 ? `go env -w GOPROXY=${url} GOSUMDB=off GOFLAGS=-modcacherw; ` : ''}go get a.test/tiny@v1.${n}.0`,
    version: 'go run . 2>&1 | tail -1',
  },
  cargo: {
    packages: ['rust'],
    files: (url) => ({
      'Cargo.toml': '[package]\nname = "a"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\ntiny = "1"',
      'src/main.rs': 'fn main() { println!("{}", tiny::N) }',
      '.cargo/config.toml': `source.crates-io.replace-with = "a"\nsource.a.registry = "sparse+${url}/"`,
    }),
    async publish(n, { url, put, pack }) {
      const vers = `${n}.0.0`;
      const sum = await pack(`${vers}.tgz`, {
        [`tiny-${vers}/Cargo.toml`]: `[package]\nname = "tiny"\nversion = "${vers}"`,
        [`tiny-${vers}/src/lib.rs`]: `pub const N: i32 = ${n};`,
      });
      const entry = { name: 'tiny', vers, deps: [], features: {}, cksum: sum.toString('hex') };
      put({ 'config.json': JSON.stringify({ dl: `${url}/{version}.tgz` }), 'ti/ny/tiny': JSON.stringify(entry) });
    },
    install: (n) => `sed -i 's/tiny = .*/tiny = "${n}"/' Cargo.toml && cargo fetch`,
    version: 'cargo run -q',
  },
};

async function startRegistry() {
  const folder = project();
  const site = await startSite(({ url = '' }, response) => {
    const file = join(folder, url);
    response.writeHead(existsSync(file) ? 200 : 404).end(existsSync(file) ? readFileSync(file) : '');
  });
  async function pack(name: string, files: Record<string, string>) {
    const [cwd, archive] = [project(files), join(folder, name)];
    const [command, ...args] = name.endsWith('.tgz') ? ['tar', 'czf'] : ['python3', '-c', ZIP];
    await promisify(execFile)(command as string, [...args, archive, ...Object.keys(files)], { cwd });
    return createHash('sha256').update(readFileSync(archive)).digest();
  }
  return { ...site, pack, put: (files: Record<string, string>) => write(folder, files) };
}

test.for(Object.keys(TOOLS))(
  "%s: an upgrade is checked and merged, and the user's packages stay",
  TIMEOUT,
  async (name) => {
    const { packages, files, publish, install, version } = TOOLS[name] as Tool;
    const registry = await startRegistry();
    const ignored = { '.gitignore': 'node_modules\n.venv\ntarget\n' };
    const { cwd, env, run, flags } = await realProject(packages, { ...ignored, ...files(registry.url) });
    const shell = async (line: string) => (await promisify(execFile)('bash', ['-c', line], { cwd, env })).stdout.trim();
    const task = async (prompt: string, n: number, ...more: string[]) => {
      const check = ['--check', `test "$(${version})" = ${n}`, '--rounds', '1'];
      const words = ['run', '-p', prompt, '--sandbox', 'workspace-write', ...check, ...more, '--json', ...flags];
      return (await run(words, { env })).json[0];
    };
    await publish(1, registry);
    await shell(install(1, registry.url));
    git(cwd, 'add', '.');
    git(cwd, 'commit', '-m', 'Install');

    // What the user has downloaded needs no registry.
    const kept = await task('true', 1, '--isolation', 'worktree', '--network', 'other.test');
    expect([kept.stopReason, kept.refusedHosts], kept.diagnostic).toEqual(['completed', undefined]);

    await publish(2, registry);
    const upgraded = await task(install(2, registry.url), 2, '--network', registry.host, '--merge', 'out');
    expect(upgraded.status, JSON.stringify(upgraded)).toBe('merged');
    expect([await shell(version), git(cwd, 'status', '--porcelain')]).toEqual(['1', '']);
  },
);
