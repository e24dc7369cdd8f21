// The store's thread: it commits each batch as one transaction, so that the supervisor never waits for the disk.
import { parentPort, workerData } from 'node:worker_threads';
import { messageOf } from '../contract/errors.js';
import { connect, type Statement, transaction } from './database.js';
import { WRITES, type Write } from './schema.js';

const { db } = connect(workerData);
db.exec('PRAGMA synchronous = FULL');

const statements: Partial<Record<Write[0], Statement>> = {};

parentPort?.on('message', (batch: Write[] | null) => {
  if (batch === null) return parentPort?.close();
  try {
    transaction(db, () => {
      for (const [name, parameters] of batch) {
        statements[name] ??= db.prepare(WRITES[name]);
        statements[name].run(parameters);
      }
    });
    parentPort?.postMessage(null);
  } catch (error) {
    parentPort?.postMessage(messageOf(error));
  }
});
