// What children have asked a person. Any process may answer, so the store alone says what is settled.
import type { Answer, LongWait, Question } from '../contract/question.js';
import type { StoreReader } from './reader.js';
import type { Write } from './schema.js';

type Row = [id: string, run: string, askedAt: number, asked: string, children: string];

const QUESTION = `SELECT id, run, at, data,
  (SELECT json_group_array(child) FROM (SELECT child FROM askers WHERE question = q.id ORDER BY rowid)) FROM questions q`;

const toQuestion = ([id, run, askedAt, asked, children]: Row): Question => ({
  id,
  run,
  children: JSON.parse(children),
  askedAt,
  ...JSON.parse(asked),
});

/** The row of a decision on every call of a tool. */
export const idOfTool = (run: string, tool: string): string => `${run} ${tool}`;

export function questionOf(store: StoreReader, id: string): Question | undefined {
  if (!store.hasTable('questions')) return undefined;
  return store.rows<Row>(`${QUESTION} WHERE id = ? AND instr(id, ' ') = 0`, id).map(toQuestion)[0];
}

/** Those that a child still waits for, oldest first. */
export function openQuestions(store: StoreReader, run?: string, limit = -1): Question[] {
  if (!store.hasTable('questions')) return [];
  const sql = `${QUESTION} INDEXED BY questions_open WHERE answer IS NULL AND ${run ? 'run = ?1' : '?1 IS NULL'}
    AND EXISTS (SELECT 1 FROM askers WHERE question = q.id) AND run IN (SELECT id FROM runs) ORDER BY rowid LIMIT ?2`;
  return store.rows<Row>(sql, run ?? null, limit).map(toQuestion);
}

/** Null if it has been asked and not answered, and nothing if it has not been asked. */
export function answerTo(store: StoreReader, id: string): Answer | null | undefined {
  const [row] = store.rows<[string | null]>('SELECT answer FROM questions WHERE id = ?', id);
  return row && (row[0] === null ? null : JSON.parse(row[0]));
}

/** The children of a run that have the answers to all that they asked. */
export function answeredChildren(store: StoreReader, run: string): string[] {
  const sql = `SELECT child FROM askers a WHERE run = ? AND answered = 1
    AND NOT EXISTS (SELECT 1 FROM askers WHERE child = a.child AND answered = 0) GROUP BY child ORDER BY min(rowid)`;
  return store.rows<[string]>(sql, run).flat();
}

export const hasAskers = (store: StoreReader, run: string): boolean =>
  store.rows('SELECT 1 FROM askers WHERE run = ? LIMIT 1', run).length > 0;

export function countAwaiting(store: StoreReader, run: string): [LongWait['for'], number][] {
  const sql = `SELECT data ->> 'waitsFor', count(*) FROM children INDEXED BY children_open
    WHERE run = ? AND open AND data ->> 'state' = 'awaiting' GROUP BY 1`;
  return store.rows(sql, run);
}

/** A call that is asked about after its tool was decided on, by any process, gets that decision. */
export function asking({ id, run, children, askedAt, ...asked }: Question): Write[] {
  const tool = 'tool' in asked ? idOfTool(run, asked.tool) : null;
  return [
    ['question', [id, run, askedAt, JSON.stringify(asked), tool]],
    ...children.map((child): Write => ['asker', [child, id]]),
  ];
}

/** The first answer stands, so these change nothing if another has come. */
export function answering(question: Question, answer: Answer): Write[] {
  const { id, run } = question;
  const json = JSON.stringify(answer);
  const settle: Write = ['settle', [json, id]];
  if (!('tool' in question) || typeof answer === 'string' || !answer.always) return [settle, ['answerAsker', [id]]];
  const tool = idOfTool(run, question.tool);
  return [settle, ['settleTool', [tool, id, json]], ['settleCalls', [tool, run]], ['answerAskers', [run]]];
}
