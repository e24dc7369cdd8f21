import { relative } from 'node:path';
import type { TaskFormat } from '../../config/tasks/format.js';
import { type Descriptor, shownOutputSchema } from '../../contract/child.js';
import { invalid, unauthorized } from '../../contract/errors.js';
import { type FileRules, permits } from '../../contract/policy.js';
import type { SubagentResult } from '../../contract/result.js';
import { DATA_TYPES, formatToWrite, saveResults } from '../../output/file.js';
import { distinctFields, fieldsOfSchema } from '../../util/fields.js';
import { realOrSame } from '../../util/files/paths.js';
import { Access } from '../../workspace/sandbox/access.js';
import type { Child } from '../child/child.js';

/** Where a parent's results would be saved. It throws unless the parent could write that file itself. */
export function saveTarget(
  { cwd, descriptor }: Child,
  file: string,
  rules: FileRules,
): { path: string; format: TaskFormat } {
  const { sandbox, toolFilter } = descriptor.profile.policy;
  if (!permits(toolFilter, 'write_file')) throw unauthorized('save_to: you may not write files.');
  const format = formatToWrite(file);
  if (!format) throw invalid(`save_to: name a ${DATA_TYPES} file.`);
  return { path: new Access({ cwd, sandbox, rules }).resolve(file, 'write'), format };
}

/** Writes each item beside its answer, and gives what the parent is told of that. `tasks` are those that were started. */
export async function save(
  task: Child,
  file: string,
  { results, tasks }: { results: SubagentResult[]; tasks: Descriptor[] },
  rules: FileRules,
): Promise<string> {
  const parent = task.parent as Child;
  const { path, format } = saveTarget(parent, file, rules);
  const profiles = [...new Set(tasks.map(({ profile }) => profile))];
  const schemas = profiles.map(shownOutputSchema);
  const fields = schemas.every(Boolean) ? distinctFields(schemas.flatMap(fieldsOfSchema)) : [];
  const rows = results.map((result) => ({ ...result, input: result.input ?? { description: result.label } }));
  const cut = await saveResults(
    path,
    format,
    { fields, joined: { format, hasBom: format === 'csv', lineEnd: '\n' } },
    rows,
  );
  task.record({ type: 'artifact', artifact: { type: 'file', path: relative(realOrSame(parent.cwd), path) } });
  return `Saved ${results.length} results to ${file}.${cut ? ` ${cut}` : ''}`;
}
