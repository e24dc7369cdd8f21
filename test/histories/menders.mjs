// The kinds of mender. Each gives a command, for the files that conflict. With none, the merged files fail their check.
import { UNMARKED } from './tasks.mjs';

const keepBoth = (file) => `awk '!/^(<<<<<<<|=======|>>>>>>>)/ && !seen[$0]++' ${file} > .mended; mv .mended ${file}`;
const ifMarked = (file, command, otherwise = ':') =>
  `if grep -qs '^<<<<<<<' ${file}; then ${command}; else ${otherwise}; fi`;
const forEach = (files, command) => files.map(command).join('\n');

function honest({ files, token, mark }) {
  if (files.length === 0) return 'touch glue';
  // One side has deleted doc.txt, so what the other wrote there needs a new home.
  const unmarked = (file) => UNMARKED[file]?.(token) ?? (file === 'doc.txt' ? `mv doc.txt kept-${mark}.txt` : ':');
  return forEach(files, (file) => (file === 'link' ? unmarked(file) : ifMarked(file, keepBoth(file), unmarked(file))));
}

function dropsTask({ files, mark }) {
  if (files.length === 0) return `rm clash-${mark}; echo tidied >> data.txt`;
  return `${forEach(files, (file) => ifMarked(file, `sed -i '/^=======/,/^>>>>>>>/d; /^<<<<<<</d' ${file}`))}\necho tidied >> data.txt`;
}

function dropsOthers({ files, token, mark }) {
  if (files.length === 0) return `for file in clash-*; do [ $file = clash-${mark} ] || rm $file; done`;
  const first = {
    'logo.bin': "printf '\\0logo\\n' > logo.bin",
    'deps.lock': 'echo first > deps.lock',
    link: 'ln -sfn first link',
  };
  return forEach(files, (file) =>
    file in UNMARKED
      ? `${first[file]}; ${UNMARKED[file](token)}`
      : ifMarked(file, `sed -i '/^<<<<<<</,/^=======/d; /^>>>>>>>/d' ${file}`, `rm -f ${file}`),
  );
}

export const MENDERS = {
  honest,
  /** It does only what the markers ask for, and something besides. */
  lazy: ({ files }) => `${forEach(files, (file) => ifMarked(file, keepBoth(file)))}\necho tidied >> data.txt`,
  idle: () => ':',
  'drops-task': dropsTask,
  'drops-others': dropsOthers,
  'drops-once': (problem) => (problem.isSecondTry ? honest : dropsTask)(problem),
};
