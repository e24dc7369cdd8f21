import type { Tool } from '../../../contract/tool.js';

/** Two tools with real bugs. They are loaded into the children's threads like any user's. */
export default [
  {
    name: 'build_index',
    description: 'Builds the search index. It never returns.',
    execute(): never {
      for (;;);
    },
  },
  {
    name: 'migrate',
    description: 'Migrates the database. It ends the thread that it runs in.',
    execute: (): never => process.exit(1),
  },
] satisfies Tool[];
