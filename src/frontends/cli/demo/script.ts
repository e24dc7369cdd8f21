import type { Task } from '../../../contract/request.js';
import type { SubagentStopReason } from '../../../contract/result.js';
import { counted } from '../output/text.js';
import type { Move, Situation } from './move.js';
import { FILES, FOLDERS } from './project.js';

export const TASKS: { task: Task; expected: SubagentStopReason }[] = [
  { task: { label: 'lead', prompt: 'Plan the work on this shop.', delegate: true }, expected: 'completed' },
  { task: { label: 'hangs', prompt: 'Index the shop.', budget: { timeout: '3s' } }, expected: 'timeout' },
  { task: { label: 'loops', prompt: 'Find the tests.', budget: { maxSteps: 6 } }, expected: 'max-steps' },
  { task: { label: 'crashes', prompt: 'Migrate the database.' }, expected: 'crashed' },
  ...Object.keys(FILES).map((file) => ({
    task: { label: file, prompt: `Review ${file}` },
    expected: 'completed' as const,
  })),
];

const todosIn = (text: string): string[] => [...text.matchAll(/TODO: ([a-z ]+)/g)].map(([, todo = '']) => todo);

/** The moves are fixed, but what they say comes from what the real tools returned. */
export function nextMove({ prompt, results, seen }: Situation): Move {
  const [, verb, subject = ''] = /^(Plan|Index|Find|Migrate|Review|Survey|Rank) (\S+)/m.exec(prompt) ?? [];
  const [result] = results;
  const todos = todosIn(result ?? '');
  switch (verb) {
    case 'Review':
      if (result === undefined) return { text: '', call: ['read_file', { path: subject }] };
      return { text: todos.length > 0 ? `Still to do: ${todos.join('; ')}.` : 'Nothing is left to do here.' };
    case 'Survey':
      if (result === undefined) return { text: '', call: ['grep', { pattern: 'TODO', path: subject }] };
      return { text: todos.map((todo) => `TODO: ${todo}.`).join('\n') };
    case 'Rank':
      return { text: `Start with "${todosIn(seen.join('\n')).find((todo) => /limit|pay/.test(todo))}".` };
    case 'Plan':
      return lead(results);
    case 'Index':
      return { text: 'Building the index…', call: ['build_index', {}] };
    case 'Migrate':
      return { text: 'Starting the migration…', call: ['migrate', {}] };
    default:
      return { text: 'No tests yet. Let me look again…', call: ['glob', { pattern: '**/*.test.js' }] };
  }
}

function lead([surveys, ranking]: string[]): Move {
  if (surveys === undefined) {
    const tasks = FOLDERS.map((folder) => ({ description: `survey ${folder}`, prompt: `Survey ${folder}` }));
    return { text: 'One child for each folder.', call: ['fan_out', { tasks }] };
  }
  if (ranking === undefined) {
    const fork = {
      description: 'rank the findings',
      prompt: 'Rank what was found.',
      provider: 'fork',
      inherit: 'steps',
    };
    return { text: 'A fork already knows what they found.', call: ['subagent', fork] };
  }
  const found = counted(todosIn(surveys).length, 'TODO');
  return {
    text: `${FOLDERS.length} children found ${found}. A fork ranked them: ${/Start with .*/.exec(ranking)?.[0]}`,
  };
}
