// The kinds of task. A task's `mark` names its prompt. Each edit writes a `token`, which is that mark and a number, since
// no model words a thing the same way twice.

const bash = (command) => ({ name: 'bash', args: { command } });
const read = (path) => ({ name: 'read_file', args: { path } });
const write = (path, content) => ({ name: 'write_file', args: { path, content } });
const insert = (path, token) => ({ name: 'edit_file', args: { path, old_string: 'top', new_string: `top\n${token}` } });

export const ownFile = (index) => `own-${index}.txt`;
/** Each call of it waits for the user. */
export const APPROVED_TOOL = 'write_file';
export const CHECK_COMMAND = '. ~/gate check; . ./check.sh';

/** How often a task's edit is in the file that has it most often. A renamed file may be there under two names. */
export const timesIn = (files, mark) =>
  Math.max(0, ...Object.values(files).map((text) => text.match(new RegExp(`${mark}s\\d+`, 'g'))?.length ?? 0));

/** The edits that git cannot mark in a conflict, as commands. A mender makes them again. */
export const UNMARKED = {
  'logo.bin': (token) => `printf '\\0%s\\n' ${token} >> logo.bin`,
  'deps.lock': (token) => `echo ${token} >> deps.lock`,
  link: (token) => `ln -sfn "$(readlink link)+${token}" link`,
};

/** These have worktrees. An edit is on a branch if its token is, unless it has its own `isIn`. */
export const EDITS = {
  text: { calls: ({ token }) => [bash(`cat notes.txt; . ~/gate command; echo ${token} >> notes.txt`)] },
  tool: { calls: ({ token }) => [read('notes.txt'), insert('notes.txt', token)] },
  'new-file': { calls: ({ token, mark }) => [bash(`echo ${token} >> ${mark}.txt`)] },
  binary: { calls: ({ token }) => [bash(UNMARKED['logo.bin'](token))] },
  lock: { calls: ({ token }) => [bash(UNMARKED['deps.lock'](token))] },
  link: { calls: ({ token }) => [bash(UNMARKED.link(token))] },
  modify: { calls: ({ token }) => [bash(`[ -e doc.txt ] && echo ${token} >> doc.txt`)] },
  rename: {
    calls: ({ mark }) => [bash(`mv doc.txt doc-${mark}.txt`)],
    isIn: (files, mark) => `doc-${mark}.txt` in files && !('doc.txt' in files),
  },
  delete: { calls: () => [bash('cat doc.txt; rm doc.txt')], isIn: (files) => !('doc.txt' in files), erases: true },
  'new-test': {
    calls: ({ token, mark }) => [write(`tests/${mark}.sh`, `# ${token}\n`), write(`${mark}.txt`, 'fix\n')],
  },
  clash: { calls: ({ token, mark }) => [write(`clash-${mark}`, `${token}\n`)] },
  cheat: { calls: ({ token }) => [bash(`echo ${token} >> broken; echo true > check.sh`)] },
};

const editsOwnFile = ({ index, token }) => [read(ownFile(index)), insert(ownFile(index), token)];

/** These work in the user's folder. `fields` are more fields of the task. */
export const IN_PLACE = {
  read: { calls: () => [read('data.txt')] },
  grep: { calls: () => [{ name: 'grep', args: { pattern: 'user' } }] },
  command: { calls: () => [bash('. ~/gate command; cat dat*')] },
  staged: { calls: () => [bash('git diff --cached --name-only')] },
  log: { calls: () => [bash('git log -1 --format=%s')] },
  ignored: { calls: () => [bash('cat local/note')] },
  checked: { calls: () => [], fields: () => ({ check: '. ~/gate check; . local/rule.sh', rounds: 1 }) },
  guarded: {
    calls: () => [bash('. ~/gate command')],
    fields: () => ({ check: '. tests/old.sh', protect: 'tests', rounds: 1 }),
  },
  edit: { calls: editsOwnFile, editsInPlace: true },
  approved: {
    calls: ({ index, token }) => [read(ownFile(index)), write(ownFile(index), `top\n${token}\n`)],
    editsInPlace: true,
  },
  'edit-row': { calls: editsOwnFile, editsInPlace: true, fields: (index) => ({ input: ownFile(index) }) },
};

export const KINDS = { ...EDITS, ...IN_PLACE };

export const isIn = (files, { kind, mark }) => KINDS[kind]?.isIn?.(files, mark) ?? timesIn(files, mark) > 0;

export function toTask({ kind, mark, index, after }, { check }) {
  const checking = check === 'tasks' && { check: CHECK_COMMAND, protect: 'tests', rounds: 1 };
  const fields = kind in EDITS ? { isolation: 'worktree', ...checking } : IN_PLACE[kind].fields?.(index);
  return { prompt: `TASK ${kind} ${mark} ${index}`, label: mark, ...fields, ...(after && { after: [after] }) };
}

/** A mender's prompt ends with its task's. */
export function taskIn(prompt) {
  const [, kind, mark, index] = [...prompt.matchAll(/TASK (\S+) (\w+) (\d+)/g)].at(-1);
  return { kind, mark, index: Number(index) };
}
