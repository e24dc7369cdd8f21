import { distance } from 'fastest-levenshtein';
import { invalid } from '../../contract/errors.js';
import { unknownName } from '../../contract/parse.js';
import { messageOf } from '../../util/errors.js';
import { plain } from '../text.js';
import { readCount, readDollars, writtenEffort } from '../written.js';

type Reader = (cell: string) => unknown;

const text: Reader = (cell) => cell;
const word: Reader = (cell) => cell.toLowerCase();
const json: Reader = (cell) => JSON.parse(cell);

/** A comma inside a glob's braces separates nothing. */
const list: Reader = (cell) =>
  /^\[\s*"/.test(cell) ? JSON.parse(cell) : cell.split(/\s*[,;\n](?![^{]*\})\s*/).filter(Boolean);

const yesOrNo: Reader = (cell) => {
  if (/^(true|yes|y|1)$/i.test(cell)) return true;
  if (/^(false|no|n|0)$/i.test(cell)) return false;
  throw invalid(`Expected true or false, not ${JSON.stringify(cell)}.`);
};

const FIELDS: Record<string, Reader> = {
  prompt: text,
  label: text,
  provider: text,
  model: text,
  agent: text,
  persona: text,
  cwd: text,
  sandbox: word,
  network: (cell) => (cell === '[]' ? [] : list(cell)),
  isolation: word,
  base: text,
  after: list,
  delegate: yesOrNo,
  continuable: yesOrNo,
  maxDepth: (cell) => (cell === 'provider-managed' ? cell : readCount(cell)),
  check: text,
  checkTimeout: text,
  rounds: readCount,
  protect: list,
  escalate: list,
  bestOf: readCount,
  judge: text,
  budget: json,
  toolFilter: json,
  outputSchema: json,
  context: (cell) => (/^[[{]/.test(cell) ? JSON.parse(cell) : cell),
};

const LIMITS: Record<string, Reader> = {
  maxSteps: readCount,
  tokens: readCount,
  cost: readDollars,
  timeout: text,
  memoryMb: readCount,
};

const COLUMNS = new Map(Object.entries({ ...FIELDS, ...LIMITS }).map(([key, read]) => [plain(key), { key, read }]));

/** Words that make a column of another name sound like a limit or a policy. */
const SETTING_WORDS = /budget|limit|^max|token|timeout|^steps|tool|^(allow|deny)|schema|sandbox|worktree/;

/** People's own columns are often a letter or two from these: `project`, `checked`, `round`, `escalated`. */
const NEAR_DATA = ['check', 'rounds', 'protect', 'escalate', 'bestof', 'judge', 'base', 'after', 'network'];

/**
 * A table's row as a task. An empty cell uses the default, and each of a budget's limits may have its own column.
 * Columns of the user's own, such as an id or notes, come back in the result's `input`.
 */
export function taskOfRow(row: Record<string, string>): Record<string, unknown> {
  const task: Record<string, unknown> = {};
  const limits: Record<string, unknown> = {};
  for (const [name, cell] of Object.entries(row)) {
    const column = COLUMNS.get(plain(name).replace(/^budget\./, ''));
    if (!column) {
      refuseIfSetting(name);
      task.input = row;
      // Tables of tickets have an effort of their own, such as "3 days", which is only data.
      if (plain(name) === 'effort' && writtenEffort.safeParse(cell).success) task.effort = cell;
    } else if (cell.trim() !== '') {
      const target = column.key in LIMITS ? limits : task;
      if (column.key in target) throw invalid(`Two columns give the ${column.key}.`);
      try {
        target[column.key] = column.read(column.read === text ? cell : cell.trim());
      } catch (error) {
        throw invalid(`${name}: ${messageOf(error)}`);
      }
    }
  }
  return Object.keys(limits).length > 0 ? { ...task, budget: { ...(task.budget as object), ...limits } } : task;
}

function refuseIfSetting(name: string): void {
  const typed = plain(name);
  const isMisspelt = [...COLUMNS.keys()].some(
    (key) => !NEAR_DATA.includes(key) && distance(typed, key) <= (key.length > 4 ? 2 : 1),
  );
  if (!isMisspelt && !SETTING_WORDS.test(typed)) return;
  const cause = unknownName('column', name, Object.keys({ ...FIELDS, ...LIMITS }));
  throw invalid(`${cause} If the columns are only data, pass --prompt '{{prompt}}'.`);
}
