import { text as readText } from 'node:stream/consumers';
import { type Command, Option } from 'commander';
import { invalid } from '../../../contract/errors.js';
import type { Answer } from '../../../contract/question.js';
import { EXIT } from '../exit.js';
import type { CommonFlags } from '../flags.js';
import { note } from '../output/streams.js';
import { oneLine } from '../output/text.js';
import { StateFolder } from '../state-folder.js';
import { supervise } from '../supervise.js';

type Flags = CommonFlags & { allow?: boolean; deny?: boolean; always?: boolean };

export function define(command: Command): void {
  command
    .description("Settles one of a run's questions. It works from any terminal, also while no process has the run.")
    .argument('<id>', 'from: offshoot questions')
    .argument('[text]', 'the answer, or the reason for --deny; - reads it from standard input')
    .addOption(new Option('--allow', 'let the call run').conflicts('deny'))
    .option('--deny', 'refuse the call, or decline to answer')
    .option('--always', 'decide so on every call of this tool, for the rest of the run')
    .action(answer);
}

async function answer(id: string, given: string | undefined, flags: Flags): Promise<void> {
  const answer = answerOf(given === '-' ? await readText(process.stdin) : given, flags);
  const state = await StateFolder.open(flags);
  state.run();
  await supervise(state.bare, async ({ runtime }) => {
    const question = await runtime.answer(id, answer);
    const { run, children } = question;
    const verb = typeof answer === 'string' ? 'Answered' : answer.allow ? 'Allowed' : 'Denied';
    const what = flags.always && 'tool' in question ? `every call of ${oneLine(question.tool)} in the run ${run}` : id;
    note(`${verb} ${what}${children.length > 1 ? `, for ${children.length} children` : ''}.`);
    if ((await state.stateOf(run)) === 'suspended')
      note(`No process is at work on the run. Carry on with: ${state.resumeCommand(run)}`);
    return EXIT.ok;
  });
}

function answerOf(text: string | undefined, { allow, deny, always }: Flags): Answer {
  if (allow && text !== undefined)
    throw invalid('The model is told nothing with --allow, so leave out the text. To tell it something: offshoot tell');
  if (allow || deny) return { allow: Boolean(allow), reason: text, always };
  if (always) throw invalid('--always applies only with --allow or --deny.');
  if (text === undefined) throw invalid('Give the answer in quotes, or pass --allow or --deny.');
  return text;
}
