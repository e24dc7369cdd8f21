import { endingText, type FixStatus } from '../../../contract/fix.js';
import { counted, oneLine, painterFor } from './text.js';

const MAX_LISTED = 20;
const paint = painterFor(process.stderr);

/** For the summary of a run of `fix`. */
export function fixLines(
  { command, ending, passes, found, left, problems, suppressions, deleted }: FixStatus,
  into: string,
): string[] {
  const name = oneLine(command, 100);
  if (passes === 0 && ending === 'passed')
    return [paint('green', `${name} passes already, so there was nothing to fix.`)];
  const inPasses = `${passes} ${passes === 1 ? 'pass' : 'passes'}`;
  const listed = problems.slice(0, MAX_LISTED).map((line) => `  ${oneLine(line, 200)}`);
  const outcome =
    ending === 'passed'
      ? [paint('green', `${name} passes on ${into}: ${counted(found, 'problem')} fixed, in ${inPasses}.`)]
      : ending === null
        ? [`The fix is not finished. When it last ran, ${name} had ${counted(left, 'problem')}.`]
        : [
            paint(
              'yellow',
              `${name} still fails after ${inPasses}. ${endingText(ending)} ${counted(left, 'problem')} left, of ${found} at first:`,
            ),
            ...listed,
            ...(left > listed.length ? [`  …and ${left - listed.length} more`] : []),
          ];
  const added = `${counted(suppressions, 'suppression comment')} added.`;
  return [
    ...outcome,
    suppressions > 0 ? paint('yellow', added) : added,
    ...(deleted.length > 0
      ? [paint('yellow', `${counted(deleted.length, 'file')} deleted: ${oneLine(deleted.join(', '), 300)}`)]
      : []),
  ];
}
