import type { Command } from 'commander';
import type { Question } from '../../../contract/question.js';
import { argumentsText } from '../../../contract/question-text.js';
import type { CommonFlags } from '../flags.js';
import { askerOf, questionText } from '../output/questions.js';
import { note, printAll } from '../output/streams.js';
import { counted, jsonLine, oneLine, painterFor } from '../output/text.js';
import { StateFolder } from '../state-folder.js';

const paint = painterFor(process.stdout);

export function define(command: Command): void {
  command
    .description('Lists the questions, and the calls that need approval, that children wait for. Oldest come first.')
    .argument('[run]', 'default: all runs')
    .option('--json', 'one JSON object a line')
    .action(list);
}

async function list(id: string | undefined, flags: CommonFlags & { json?: boolean }): Promise<void> {
  const state = await StateFolder.open(flags);
  const open = state.opened || id ? state.view.questions(id && state.run(id).id) : [];
  if (flags.json) return printAll(open.map(jsonLine));
  if (open.length === 0) return note('No child waits for an answer.');
  await printAll(groupsOf(open).map((group) => groupText(group, state)));
  if (open.some((each) => 'text' in each)) note(`Answer with: ${state.command('answer ID TEXT')}`);
  if (open.some((each) => 'tool' in each))
    note(`Decide with: ${state.command('answer ID --allow')}, or --deny. Add --always for every call of that tool.`);
}

/** A run's calls of one tool are one group. */
function groupsOf(questions: Question[]): Question[][] {
  const groups = new Map<string, Question[]>();
  for (const question of questions) {
    const key = 'tool' in question ? `${question.run} ${question.tool}` : question.id;
    groups.get(key)?.push(question) ?? groups.set(key, [question]);
  }
  return [...groups.values()];
}

function groupText(group: Question[], { store }: StateFolder): string {
  const first = group[0] as Question;
  const run = paint('dim', `run ${oneLine(first.run)}`);
  if ('text' in first) return `${paint('bold', oneLine(first.id))}  ${run}  ${questionText(first, store)}\n`;
  const calls = group.flatMap((call) =>
    'tool' in call
      ? `  ${paint('bold', oneLine(call.id))}  ${askerOf(call, store)}  ${argumentsText(call.arguments)}\n`
      : [],
  );
  return `${paint('bold', oneLine(first.tool))}  ${run}  ${counted(group.length, 'call')}:\n${calls.join('')}`;
}
