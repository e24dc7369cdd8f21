import { textOf } from '../../contract/message.js';
import { oneLine } from '../../util/text.js';
import type { ChildStatus } from './status.js';

/** For a commit: the first line of what was asked, after the task's label unless the line already says that. */
export function titleOf({ descriptor, task }: Pick<ChildStatus, 'descriptor' | 'task'>): string {
  const label = oneLine(descriptor.label, 200);
  const asked = textOf(task, '\n').replaceAll('\0', '').trim();
  const line = oneLine(asked.split('\n', 1)[0] ?? '', 72);
  if (!line) return label || descriptor.id;
  const isSaid = line.includes(label) || oneLine(asked, 200).startsWith(label.replace(/…$/, ''));
  return (
    (isSaid ? line : oneLine(`${label}: ${line}`, Math.max(72, label.length + 2))).replaceAll('\0', '') || descriptor.id
  );
}
