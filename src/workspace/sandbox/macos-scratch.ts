// On Linux a command gets a /tmp and a home of its own by mounts. macOS has none, so it gets folders that stand for them.
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join, relative } from 'node:path';
import { isWithin, outermost } from '../../util/files/paths.js';

/** macOS's own ignores TMPDIR unless it is given a template, and the sandbox denies the folder that it uses. */
const MKTEMP = `#!/bin/sh
flags= folder=$TMPDIR name=tmp
while [ $# -gt 0 ]; do
  case $1 in
    -p) folder=$2; shift ;;
    --tmpdir=*) folder=\${1#*=} ;;
    --tmpdir) ;;
    --*) flags="$flags $1" ;;
    -t) name=\${2:-tmp}; [ $# -gt 1 ] && shift ;;
    -*t) flags="$flags \${1%t}" name=\${2:-tmp}; [ $# -gt 1 ] && shift ;;
    -*) flags="$flags $1" ;;
    *) [ "$folder" = "$TMPDIR" ] && exec /usr/bin/mktemp $flags "$@"; exec /usr/bin/mktemp $flags "$folder/$1" ;;
  esac
  shift
done
exec /usr/bin/mktemp $flags "$folder/$name.XXXXXXXXXX"
`;

/** Gives the variables that lead there. What may be read in the real home is linked into the new one, where toolchains look for it. */
export async function furnishScratch(
  scratch: string,
  realHome: string,
  readable: string[],
  { PATH }: Record<string, string>,
): Promise<Record<string, string>> {
  const [HOME, TMPDIR, bin] = ['home', 'tmp', 'bin'].map((name) => join(scratch, name)) as [string, string, string];
  await Promise.all([HOME, TMPDIR, bin].map((folder) => mkdir(folder)));
  await writeFile(join(bin, 'mktemp'), MKTEMP, { mode: 0o700 });
  for (const path of outermost(readable.filter((each) => each !== realHome && isWithin(realHome, each)))) {
    const link = join(HOME, relative(realHome, path));
    await mkdir(dirname(link), { recursive: true });
    await symlink(path, link);
  }
  return { HOME, TMPDIR, PATH: [bin, PATH].join(delimiter) };
}
