// Runs after tsc. It bundles the dashboard's page, and replaces each entry that starts a process or a thread with a
// bundle, since loading hundreds of small modules would be most of their start-up. The library stays as tsc wrote it.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const PAGE = 'src/dashboard/page';
const ENTRIES = ['src/cli/main.ts', 'src/store/writer.ts', 'workers/host/main.ts', 'workers/thread/main.ts'];

/** Loaded by every run. All other packages are loaded from node_modules, when they are needed. */
const INLINED = ['commander', 'eventsource-parser', 'execa', 'fastest-levenshtein', 'p-queue', 'zod'];

const common = { bundle: true, format: 'esm', target: 'es2023', metafile: true };
const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

function writeLicenses(file, builds) {
  const inputs = builds.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const folders = inputs.flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []);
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
writeLicenses(`dist/${PAGE}/licenses.txt`, [page]);

rmSync('dist/chunks', { recursive: true, force: true });
// One build each, so that no entry is split up for the sake of another.
const programs = ENTRIES.map((entry) =>
  build({
    ...common,
    entryPoints: [entry],
    platform: 'node',
    external: Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => !INLINED.includes(name)),
    splitting: true,
    minifyWhitespace: true,
    minifySyntax: true,
    outbase: '.',
    outdir: 'dist',
    chunkNames: 'chunks/[name]-[hash]',
    // Inlined CommonJS packages require Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
  }),
);
writeLicenses('dist/chunks/licenses.txt', await Promise.all(programs));
