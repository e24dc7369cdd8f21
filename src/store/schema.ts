/** Stored as `user_version`. Any change to the tables or to stored events raises it, and comes with a migration. */
export const FORMAT_VERSION = 3;

const NAMED_RUNS = `
  -- A row for each task of a run that has a name or a limit.
  CREATE TABLE IF NOT EXISTS answers (
    task TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,        -- its run's, or empty
    key TEXT NOT NULL,         -- a hash of the task
    sources TEXT NOT NULL,     -- what it read and wrote: one JSON value a line
    setup TEXT,                -- once it has completed: a hash of the config that it did so with
    usage TEXT                 -- and what that cost
  );
  CREATE INDEX IF NOT EXISTS answers_by_name ON answers (name);
  CREATE INDEX IF NOT EXISTS runs_by_name ON runs (data ->> '$.naming.name');
`;

const MERGES = `
  -- What the latest merge into each branch made of each child.
  CREATE TABLE IF NOT EXISTS merges (
    run TEXT NOT NULL,
    target TEXT NOT NULL,
    child TEXT NOT NULL,
    tries INTEGER NOT NULL,    -- how many merges have come to an end with it
    data TEXT NOT NULL,        -- a MergeResult
    UNIQUE (run, target, child)
  );
`;

const QUESTIONS = `
  -- What children have asked a person. A decision on every call of a tool has a row too, which nobody waits for.
  CREATE TABLE IF NOT EXISTS questions (
    id TEXT NOT NULL UNIQUE,
    run TEXT NOT NULL,
    at INTEGER NOT NULL,
    data TEXT NOT NULL,        -- an Asked
    answer TEXT                -- an Answer
  );
  CREATE INDEX IF NOT EXISTS questions_open ON questions (run) WHERE answer IS NULL;

  -- Who waits for which question. A child's rows go when its wait is over.
  CREATE TABLE IF NOT EXISTS askers (
    child TEXT NOT NULL,
    question TEXT NOT NULL,
    run TEXT NOT NULL,
    answered INTEGER NOT NULL, -- as in questions, so that those who can go on are found at once
    PRIMARY KEY (child, question)
  );
  CREATE INDEX IF NOT EXISTS askers_by_question ON askers (question);
  CREATE INDEX IF NOT EXISTS askers_by_run ON askers (run, answered);
`;

const BATCHES = `
  -- A model call that waits for a batch, is in one, or has an outcome that its child has yet to get.
  CREATE TABLE IF NOT EXISTS requests (
    id TEXT NOT NULL UNIQUE,
    run TEXT NOT NULL,
    backend TEXT NOT NULL,     -- a hash; one batch holds the calls of one backend
    rank INTEGER NOT NULL,     -- the lowest are sent first
    batch TEXT,
    wanted INTEGER NOT NULL,   -- whether its child still waits for it
    data TEXT NOT NULL,        -- a StoredRequest
    outcome TEXT               -- a LineOutcome
  );
  CREATE INDEX IF NOT EXISTS requests_by_run ON requests (run);
  CREATE INDEX IF NOT EXISTS requests_unsent ON requests (run, backend, rank) WHERE batch IS NULL AND outcome IS NULL;
  CREATE INDEX IF NOT EXISTS requests_sent ON requests (batch) WHERE batch IS NOT NULL AND outcome IS NULL;
  CREATE INDEX IF NOT EXISTS requests_settled ON requests (run) WHERE outcome IS NOT NULL;

  -- Apart from those, since SQLite writes a whole row for each change.
  CREATE TABLE IF NOT EXISTS bodies (id TEXT NOT NULL UNIQUE, run TEXT NOT NULL, body TEXT NOT NULL);

  CREATE TABLE IF NOT EXISTS batches (
    key TEXT NOT NULL UNIQUE,
    run TEXT NOT NULL,
    data TEXT NOT NULL         -- a StoredBatch
  );
  CREATE INDEX IF NOT EXISTS batches_by_run ON batches (run);
`;

/** Format 2 kept a run's merge among the command line's settings, and knew a mender by its base alone. */
const OWN_MERGES = `
  UPDATE runs SET data = json_set(json_remove(data, '$.launch.merge'), '$.merge', json_object(
    'options', data -> '$.launch.merge',
    'state', iif(EXISTS (SELECT 1 FROM children WHERE run = runs.id AND open), 'due', 'done')))
  WHERE data ->> '$.launch.merge.into' IS NOT NULL;
  UPDATE events SET data = json_set(data, '$.descriptor.role', 'mender')
  WHERE seq = 0 AND child IN (SELECT id FROM children WHERE root <> id) AND data ->> '$.descriptor.base' IS NOT NULL;
`;

/** What brings a store up to each version from the one before. */
export const MIGRATIONS: Record<number, string> = {
  2: NAMED_RUNS,
  3: MERGES + OWN_MERGES + QUESTIONS + BATCHES,
};

export const TABLES = `
  CREATE TABLE IF NOT EXISTS meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

  CREATE TABLE IF NOT EXISTS runs (
    id TEXT NOT NULL UNIQUE,
    owner TEXT,                -- the socket of the supervisor that last took the run
    data TEXT NOT NULL         -- a RunRecord
  );

  CREATE TABLE IF NOT EXISTS events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    child TEXT NOT NULL,
    seq INTEGER NOT NULL,
    at INTEGER NOT NULL,
    data TEXT NOT NULL,        -- a ChildEvent
    UNIQUE (child, seq)        -- so two owners can never both extend one log
  );

  CREATE TABLE IF NOT EXISTS children (
    n INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    run TEXT NOT NULL,
    root TEXT NOT NULL,
    parent TEXT,
    open INTEGER NOT NULL,     -- whether a turn has begun and has no result yet
    result INTEGER,            -- for a top-level task with no open turn: its last result, in events
    data TEXT NOT NULL         -- a ChildSummary
  );
  CREATE INDEX IF NOT EXISTS children_by_run ON children (run);
  CREATE INDEX IF NOT EXISTS children_by_root ON children (root);
  CREATE INDEX IF NOT EXISTS children_by_parent ON children (parent) WHERE parent IS NOT NULL;
  CREATE INDEX IF NOT EXISTS children_open ON children (run) WHERE open;
  CREATE INDEX IF NOT EXISTS children_by_result ON children (run, result) WHERE result IS NOT NULL;

  -- Profiles, seeds and attachments, stored once under their hash.
  CREATE TABLE IF NOT EXISTS shared (hash TEXT PRIMARY KEY, data TEXT NOT NULL);

  -- The shared values and other runs that a run's logs point at.
  CREATE TABLE IF NOT EXISTS needs (run TEXT NOT NULL, needed TEXT NOT NULL, PRIMARY KEY (run, needed)) WITHOUT ROWID;
  ${NAMED_RUNS}
  ${MERGES}
  ${QUESTIONS}
  ${BATCHES}
`;

export const WRITES = {
  event: 'INSERT INTO events (child, seq, at, data) VALUES (?, ?, ?, ?)',
  child: `
    INSERT INTO children (id, run, root, parent, open, result, data)
    VALUES (?1, ?2, ?3, ?4, ?5, (SELECT id FROM events WHERE child = ?1 AND seq = ?6), ?7)
    ON CONFLICT (id) DO UPDATE SET open = excluded.open, result = excluded.result, data = excluded.data`,
  run: 'INSERT INTO runs (id, owner, data) VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET data = excluded.data',
  ownerlessRun: 'UPDATE runs SET data = json_patch(data, ?) WHERE id = ? AND owner IS ?',
  owner: 'UPDATE runs SET owner = ? WHERE id = ? AND owner IS ?',
  shared: 'INSERT OR IGNORE INTO shared (hash, data) VALUES (?, ?)',
  need: 'INSERT OR IGNORE INTO needs (run, needed) VALUES (?, ?)',
  answer: 'INSERT INTO answers (task, name, key, sources, setup, usage) VALUES (?, ?, ?, ?, ?, ?)',
  source: 'UPDATE answers SET sources = sources || ? WHERE task = ?',
  rekey: "UPDATE answers SET key = ? || substr(key, instr(key, '.')) WHERE task = ?",
  reopen: `INSERT OR REPLACE INTO answers (task, name, key, sources)
    SELECT task, name, key, sources FROM answers WHERE task = ?`,
  completed: 'UPDATE answers SET setup = ?, usage = ? WHERE task = ?',
  merge: 'INSERT OR REPLACE INTO merges (run, target, child, tries, data) VALUES (?, ?, ?, ?, ?)',
  question: `INSERT OR IGNORE INTO questions (id, run, at, data, answer)
    VALUES (?, ?, ?, ?, (SELECT answer FROM questions WHERE id = ?))`,
  asker: `INSERT OR IGNORE INTO askers (child, question, run, answered)
    SELECT ?, id, run, answer IS NOT NULL FROM questions WHERE id = ?`,
  dropAsker: 'DELETE FROM askers WHERE child = ?',
  settle: 'UPDATE questions SET answer = ? WHERE id = ? AND answer IS NULL',
  settleTool: `INSERT OR IGNORE INTO questions (id, run, at, data, answer)
    SELECT ?, run, at, json_object('tool', data ->> 'tool'), answer FROM questions WHERE id = ? AND answer = ?`,
  settleCalls: `UPDATE questions SET answer = (SELECT answer FROM questions WHERE id = ?1)
    WHERE run = ?2 AND answer IS NULL AND data ->> 'tool' = (SELECT data ->> 'tool' FROM questions WHERE id = ?1)`,
  answerAsker: 'UPDATE askers SET answered = 1 WHERE question = ?',
  answerAskers: `UPDATE askers SET answered = 1
    WHERE run = ? AND answered = 0 AND (SELECT answer FROM questions WHERE id = question) IS NOT NULL`,
  request: `INSERT INTO requests (id, run, backend, rank, wanted, data) VALUES (?, ?, ?, ?, 1, ?)
    ON CONFLICT (id) DO UPDATE SET wanted = 1`,
  body: 'INSERT OR IGNORE INTO bodies (id, run, body) VALUES (?, ?, ?)',
  placeRequest: 'UPDATE requests SET batch = ?, data = ?, outcome = NULL WHERE id = ?',
  settleRequest: 'UPDATE requests SET outcome = ? WHERE id = ? AND batch IS ? AND outcome IS NULL',
  settleBatch: 'UPDATE requests SET outcome = ? WHERE batch = ? AND outcome IS NULL',
  emptyBatch: 'UPDATE requests SET batch = NULL WHERE batch = ? AND outcome IS NULL',
  abandonRequest: 'UPDATE requests SET wanted = 0 WHERE id = ?',
  dropRequest: 'DELETE FROM requests WHERE id = ?',
  dropBody: 'DELETE FROM bodies WHERE id = ?',
  batch: 'INSERT INTO batches (key, run, data) VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE SET data = excluded.data',
  nothing: 'DELETE FROM meta WHERE 0',
  dropAnswers: 'DELETE FROM answers WHERE task IN (SELECT id FROM children WHERE run = ?)',
  dropEvents: 'DELETE FROM events WHERE child IN (SELECT id FROM children WHERE run = ?)',
  dropChildren: 'DELETE FROM children WHERE run = ?',
  dropNeeds: 'DELETE FROM needs WHERE run = ?',
  dropRun: 'DELETE FROM runs WHERE id = ?',
};

export const DROP_RUN = ['dropAnswers', 'dropEvents', 'dropChildren', 'dropNeeds', 'dropRun'] as const;

export type Write = [statement: keyof typeof WRITES, parameters: (string | number | null)[]];
