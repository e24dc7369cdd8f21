import { endingText, type FixStatus, problemsText } from '../../contract/fix.js';
import type { MergeResult } from '../../contract/merge.js';
import { tokensOf, type Usage } from '../../contract/usage.js';
import { terminalSafe } from '../../util/terminal-safe.js';
import { oneLine } from '../../util/text.js';

/** What a pull request says of one run. */
export interface Summary {
  run: string;
  into: string;
  merged: MergeResult[];
  unmerged: Pick<MergeResult, 'label' | 'diagnostic'>[];
  checks: string[];
  fix: FixStatus | undefined;
  usage: Usage;
}

/** GitHub takes 65,536 characters. */
const MAX_BODY = 65_000;
const MAX_LIST_CHARS = 10_000;
const SECTION = /<!-- offshoot (\w+) -->.*?<!-- \/offshoot -->/gs;

/** As code, so that no label or output can mention anyone, close an issue, or show an image. */
const code = (text: string, length = 200): string =>
  `\`${oneLine(terminalSafe(text), length).replaceAll('`', "'").replaceAll('<!--', '<!-') || ' '}\``;

function list(title: string, items: string[], total = items.length): string[] {
  if (total === 0) return [];
  let room = MAX_LIST_CHARS;
  const shown = items.filter(({ length }) => {
    room -= length;
    return room >= 0;
  });
  const more = total > shown.length ? [`and ${total - shown.length} more`] : [];
  return [`### ${title} (${total})\n\n${[...shown, ...more].map((item) => `- ${item}`).join('\n')}`];
}

/** `subject` is that of the branch's latest commit. */
export function titleOf({ fix, merged, into }: Summary, subject: string): string {
  if (fix) return oneLine(`Fix what ${oneLine(fix.command, 150)} reports`, 200);
  return oneLine(merged.length > 1 ? `${into}: ${merged.length} tasks` : subject, 200);
}

/** Each run has a section of its own, so what people or other runs have written stays. */
export function withSection(body: string, summary: Summary): string {
  const section = `<!-- offshoot ${summary.run} -->\n${paragraphsOf(summary).join('\n\n')}\n<!-- /offshoot -->`;
  let text = body.replace(SECTION, (old, run) => (run === summary.run ? section : old));
  if (!text.includes(section)) text = `${text}\n\n${section}`.trimStart();
  for (const [old, run] of text.matchAll(SECTION))
    if (text.length > MAX_BODY && run !== summary.run) text = text.replace(old, '');
  return text;
}

function paragraphsOf({ run, merged, unmerged, checks, fix, usage }: Summary): string[] {
  const about = usage.estimated ? 'about ' : '';
  const billed = usage.cost - (usage.subscriptionCost ?? 0);
  const cost = billed > 1e-9 ? `${about}$${billed.toFixed(billed < 0.1 ? 4 : 2)}, for ` : '';
  return [
    `## Offshoot run ${run}`,
    ...(fix ? ofFix(fix) : []),
    ...list(
      'Merged',
      merged.map(
        ({ label, commit = '', mender }) =>
          `${commit.slice(0, 10)} ${code(label)}${mender ? ', mended by a child' : ''}`,
      ),
    ),
    ...list(
      'Not merged',
      unmerged.map(({ label, diagnostic }) => `${code(label)}: ${code(diagnostic ?? '')}`),
    ),
    ...list(
      'Checks that the merged files passed',
      checks.map((check) => code(check, 400)),
    ),
    ...(checks.length === 0 && !fix ? ['**No check was run.**'] : []),
    `Cost: ${cost}${about}${tokensOf(usage).toLocaleString('en-US')} tokens.`,
  ];
}

function ofFix({ command, ending, found, left, problems, suppressions, deleted }: FixStatus): string[] {
  const outcome =
    ending === 'passed'
      ? `passes on this branch. It had ${problemsText(found)}.`
      : `**still fails** on this branch, with ${problemsText(left)}. It had ${found}. ${ending ? endingText(ending) : ''}`;
  return [
    `${code(command, 400)} ${outcome}`.trimEnd(),
    `Suppression comments added: ${suppressions}.`,
    ...list(
      'Problems left',
      problems.map((line) => code(line, 300)),
      left,
    ),
    ...list(
      'Files deleted',
      deleted.map((file) => code(file)),
    ),
  ];
}
