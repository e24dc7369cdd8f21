// Bundles the dashboard's page into dist/, with the licence of every package that went into it.
import { readFileSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const source = 'src/dashboard/page';
const outdir = `dist/${source}`;

const { metafile } = await build({
  entryPoints: ['main.tsx', 'index.html', 'icon.svg'].map((file) => `${source}/${file}`),
  loader: { '.html': 'copy', '.svg': 'copy' },
  banner: { js: '/* The licences of the libraries in this file are in licenses.txt. */' },
  outdir,
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2023',
  metafile: true,
});

const folders = Object.keys(metafile.inputs).flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []);
const notices = [...new Set(folders)].sort().map((folder) => {
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  return `${name} ${version}\n\n${readFileSync(`${folder}/LICENSE`, 'utf8').trim()}\n`;
});
writeFileSync(`${outdir}/licenses.txt`, notices.join(`\n${'-'.repeat(80)}\n\n`));
