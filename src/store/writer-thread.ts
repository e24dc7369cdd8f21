import { Worker } from 'node:worker_threads';
import { load } from '../util/files/paths.js';
import { loadSqlite } from './database.js';
import { storeFile } from './folder.js';

/** The writer keeps nothing from one batch to the next. */
const YOUNG_GENERATION_MB = 6;

/** Starts the thread that runs `writer.ts`. It leaves the file alone until its first batch, so it can start ahead of need. */
export class WriterThread {
  private started: Worker | undefined;

  constructor(private readonly folder: string) {}

  start(): Worker {
    if (this.started) return this.started;
    // Loading it asks every thread for a report, and so would wait for one that is starting.
    loadSqlite();
    const thread = new Worker(load.resolve('#built/src/store/writer'), {
      execArgv: [],
      workerData: storeFile(this.folder),
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_GENERATION_MB },
    });
    // One that fails before it is taken is started again then, when there is someone to tell.
    thread.on('error', () => {
      this.started = undefined;
    });
    thread.unref();
    this.started = thread;
    return thread;
  }

  /** For a thread that has been given no batch. */
  async discard(): Promise<void> {
    const { started } = this;
    this.started = undefined;
    await started?.terminate();
  }
}
