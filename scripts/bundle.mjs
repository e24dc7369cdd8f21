// Runs after tsc. It bundles the dashboard's page, and replaces the library and each entry that starts a process or a
// thread with a bundle, since loading hundreds of small modules would be most of their start-up.
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { build } from 'esbuild';

const PAGE = 'src/frontends/dashboard/page';
const CHUNKS = 'dist/chunks';
/** Each entry and, if it is large, the modules that nearly every use of it loads. The rest are in chunks of their own. */
const ENTRIES = {
  'src/index.ts': ['src/compose.ts'],
  'src/frontends/cli/main.ts': ['src/frontends/cli/commands/run.ts', 'src/config/tasks.ts'],
  'src/store/writer.ts': [],
  'workers/host/main.ts': [],
  'workers/thread/main.ts': [],
};

/** Loaded by most runs, or not open to `require` on every Node that we support. All other packages are loaded from node_modules, when they are needed. */
const INLINED = [
  '@agentclientprotocol/sdk',
  '@cfworker/json-schema',
  'commander',
  'cross-spawn',
  'eventsource-parser',
  'fastest-levenshtein',
  'p-queue',
  'yaml',
  'zod',
];

const common = { bundle: true, format: 'esm', target: 'es2023', metafile: true };
const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const EXTERNAL = Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => !INLINED.includes(name));

function writeLicenses(file, ...builds) {
  const folders = builds
    .flatMap(({ metafile }) => Object.keys(metafile.inputs))
    .flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []);
  const notices = [...new Set(folders)].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
    const text = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
    return `${name} ${version}\n\n${text ? readFileSync(`${folder}/${text}`, 'utf8').trim() : license}\n`;
  });
  writeFileSync(file, notices.join(`\n${'-'.repeat(80)}\n\n`));
}

const page = await build({
  ...common,
  entryPoints: ['main.tsx', 'index.html', 'icon.svg'].map((file) => `${PAGE}/${file}`),
  loader: { '.html': 'copy', '.svg': 'copy' },
  banner: { js: '/* The licences of the libraries in this file are in licenses.txt. */' },
  outdir: `dist/${PAGE}`,
  minify: true,
});
writeLicenses(`dist/${PAGE}/licenses.txt`, page);

// What runs inside a script's engine is given to it as one text.
const GUEST = 'workers/workflow/guest/main';
await build({
  ...common,
  entryPoints: [`${GUEST}.ts`],
  format: 'iife',
  globalName: 'guest',
  outfile: `dist/${GUEST}.js`,
});
// Not compiled with the rest, where a script's globals would hide our own mistakes.
copyFileSync('src/runtime/workflow/script/globals.d.ts', 'dist/src/runtime/workflow/script/globals.d.ts');

/** An `import` would be hoisted to the top of the bundle, and be loaded whether or not its importer ever is. */
const requireOnUse = {
  name: 'require-on-use',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^.#]/ }, ({ path, kind }) => {
      if (!EXTERNAL.some((name) => path === name || path.startsWith(`${name}/`))) return undefined;
      return kind === 'import-statement' ? { path, namespace: 'required' } : { path, external: true };
    });
    bundler.onLoad({ filter: /./, namespace: 'required' }, ({ path }) => ({
      contents: `module.exports = require(${JSON.stringify(path)});`,
    }));
  },
};

/** esbuild makes a chunk for each set of importers, which is hundreds. If all import the usual modules, those share one. */
const keepTogether = (usual) => ({
  name: 'keep-together',
  setup(bundler) {
    bundler.onResolve({ filter: /^\./ }, ({ path, kind, resolveDir }) =>
      kind === 'dynamic-import' ? { path: resolve(resolveDir, path), namespace: 'later' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'later' }, ({ path }) => ({
      contents: `${usual.map((file) => `import './${file}';`).join('')} export * from ${JSON.stringify(path)};`,
      resolveDir: '.',
    }));
  },
});

/** A chunk is named for its content, so another build has none of those that a running process has yet to load. */
function explainMissing(error) {
  if (error.code !== 'ERR_MODULE_NOT_FOUND' || !/\bchunks[\\/][\w-]+\.js'/.test(error.message)) throw error;
  throw new Error('Offshoot was upgraded or rebuilt while this process ran. Start it again, and resume any run.');
}
const LOADS_CHUNK = /\bimport\(\s*"\.[\w./-]+-[A-Z\d]{8}\.js"\s*\)/g;

rmSync(CHUNKS, { recursive: true, force: true });
const programs = await Promise.all(
  Object.entries(ENTRIES).map(([entry, usual]) =>
    build({
      ...common,
      entryPoints: [entry],
      platform: 'node',
      splitting: true,
      plugins: [requireOnUse, keepTogether(usual)],
      minifyWhitespace: true,
      minifySyntax: true,
      // Node prints the line that an uncaught error came from.
      lineLimit: 120,
      outbase: '.',
      outdir: 'dist',
      chunkNames: `${basename(CHUNKS)}/[name]-[hash]`,
      banner: {
        js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
      },
    }),
  ),
);
writeLicenses('dist/licenses.txt', ...programs);

// esbuild leaves regular expressions as they are, and one character above ASCII makes V8 hold all of a file in UTF-16.
for (const file of programs.flatMap(({ metafile }) => Object.keys(metafile.outputs))) {
  const escaped = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const text = readFileSync(file, 'utf8').replace(/[\u0080-\uffff]/g, escaped);
  const explained = text.replace(LOADS_CHUNK, '$&.catch(explainMissing)');
  writeFileSync(file, explained === text ? text : `${explained}${explainMissing}\n`);
}
