// The store's thread: it commits each batch as one transaction, so that the supervisor never waits for the disk.
import { parentPort } from 'node:worker_threads';
import { messageOf } from '../contract/errors.js';
import { checkpoint, connect, type Database, loadSqlite, type Statement, transaction } from './database.js';
import { WRITES, type Write } from './schema.js';

const COMMITS_PER_CHECKPOINT = 64;

const statements: Partial<Record<Write[0], Statement>> = {};
let connections: [db: Database, spare: Database] | undefined;
let commits = 0;

loadSqlite();

/** First the store's file, then batches, and at last `null`. */
parentPort?.on('message', (message: string | Write[] | null) => {
  if (typeof message === 'string') connections = [connect(message).db, connect(message).db];
  else if (message && connections) commit(message, ...connections);
  else {
    if (connections) checkpoint(...connections);
    parentPort?.close();
  }
});

function commit(batch: Write[], db: Database, spare: Database): void {
  try {
    transaction(db, () => {
      for (const [name, parameters] of batch) {
        statements[name] ??= db.prepare(WRITES[name]);
        statements[name].run(parameters);
      }
    });
    parentPort?.postMessage(null);
    if (++commits % COMMITS_PER_CHECKPOINT === 0) checkpoint(db, spare);
  } catch (error) {
    parentPort?.postMessage(messageOf(error));
  }
}
