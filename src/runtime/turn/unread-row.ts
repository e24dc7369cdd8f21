import { resolve } from 'node:path';
import type { ToolOutput } from '../../contract/message.js';
import type { SubagentResult } from '../../contract/result.js';
import { digestOfFile, possiblePaths } from '../../util/files/digest.js';
import { realOrSame } from '../../util/files/paths.js';
import { oneLine } from '../../util/text.js';
import type { Child } from '../child/child.js';
import type { Lifecycle } from '../tree/lifecycle.js';

const REMEDY = 'Move or convert the file, so that the task can read it.';

/** A model that cannot read the file which its row names would guess. So the task that has the row ends here. */
export function stopIfRowUnread(reader: Child, { unread, content }: ToolOutput, lifecycle: Lifecycle): void {
  if (unread === undefined) return;
  const line = [reader, ...reader.ancestors()];
  const task = line.find(({ descriptor }) => descriptor.input !== undefined);
  if (!task) return;
  // A worktree lacks what is beside the checkout, so a path is followed from both.
  const folders = line.flatMap(({ cwd, descriptor }) => [cwd, descriptor.cwd]);
  const filesAt = (path: string): string[] =>
    folders.map((folder) => realOrSame(resolve(folder, path))).filter(digestOfFile);
  const tried = filesAt(unread);
  const named = possiblePaths(task.descriptor.input).find((path) => filesAt(path).some((file) => tried.includes(file)));
  if (named === undefined) return;
  const diagnostic = `It could not read ${oneLine(named, 200)}, which its row names (${oneLine(content, 300).replace(/\.$/, '')}). ${REMEDY}`;
  lifecycle.stop(task, 'failure', { stopReason: 'error', diagnostic });
}

/** Such a task must start afresh if it is retried: its conversation would go on from the refusal. */
export const leftRowUnread = (result: SubagentResult | undefined): boolean =>
  result?.diagnostic?.endsWith(REMEDY) ?? false;
