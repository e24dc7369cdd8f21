import { extname } from 'node:path';
import { invalid } from '../../contract/errors.js';
import type { Source } from './source.js';

export const TASK_FORMATS = ['jsonl', 'json', 'yaml', 'csv', 'tsv', 'lines'] as const;
export type TaskFormat = (typeof TASK_FORMATS)[number];

const EXTENSIONS: Record<string, TaskFormat> = {
  '.jsonl': 'jsonl',
  '.ndjson': 'jsonl',
  '.json': 'json',
  '.yaml': 'yaml',
  '.yml': 'yaml',
  '.csv': 'csv',
  '.tsv': 'tsv',
  '.tab': 'tsv',
};

export function formatOfName(file: string): TaskFormat | undefined {
  const extension = extname(file).toLowerCase();
  if (/^\.(xlsx?|ods|numbers)$/.test(extension)) throw invalid(`${file} is a workbook. Save the sheet as "CSV UTF-8".`);
  return EXTENSIONS[extension];
}

/** `fields` are those that the templates name, if the prompt is one. */
export function formatOfContent({ head }: Source, fields: string[] | undefined): TaskFormat {
  if (fields?.length === 0) return 'lines';
  if (/^\s*(\{|\[\s*[{"\]])/.test(head)) return 'json';
  if (/^(\s*#.*\n)*\s*(---\s*\n|-\s+\w+:\s|prompt:\s)/.test(head)) return 'yaml';
  const hasPromptColumn = /(^|[,;\t|])"?prompt"? *([,;\t|]|$)/im.test(head.split('\n', 5).join('\n'));
  return fields || hasPromptColumn ? 'csv' : 'lines';
}
