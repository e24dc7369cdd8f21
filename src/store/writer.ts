// The store's thread: it commits each batch as one transaction, so that the supervisor never waits for the disk.
import { parentPort, workerData } from 'node:worker_threads';
import { messageOf } from '../util/errors.js';
import { checkpoint, connect, type Database, loadSqlite, type Statement, transaction } from './database.js';
import { Reserve } from './reserve.js';
import { WRITES, type Write } from './schema.js';

const COMMITS_PER_CHECKPOINT = 64;

const statements: Partial<Record<Write[0], Statement>> = {};
const reserve = new Reserve(workerData);
let connections: [db: Database, spare: Database] | undefined;
let commits = 0;
let loggedBytes = 0;

loadSqlite();

/** `null` closes it. */
parentPort?.on('message', (batch: Write[] | null) => {
  if (batch) return commit(batch);
  if (connections && checkpoint(...connections)) reserve.shrink();
  parentPort?.close();
});

function commit(batch: Write[]): void {
  try {
    connections ??= [connect(workerData).db, connect(workerData).db];
    const [db, spare] = connections;
    transaction(db, () => {
      for (const [name, parameters] of batch) {
        statements[name] ??= db.prepare(WRITES[name]);
        statements[name].run(parameters);
        for (const value of parameters) if (typeof value === 'string') loggedBytes += value.length;
      }
    });
    parentPort?.postMessage(null);
    reserve.cover(loggedBytes);
    if (++commits % COMMITS_PER_CHECKPOINT === 0 && checkpoint(db, spare)) loggedBytes = 0;
  } catch (error) {
    parentPort?.postMessage(messageOf(error));
  }
}
