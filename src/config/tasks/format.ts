import { extname } from 'node:path';
import { invalid } from '../../contract/errors.js';
import type { Source } from './source.js';

export const TASK_FORMATS = ['jsonl', 'json', 'yaml', 'csv', 'tsv', 'xlsx', 'lines'] as const;
export type TaskFormat = (typeof TASK_FORMATS)[number];
export type TextFormat = Exclude<TaskFormat, 'xlsx'>;

const EXTENSIONS: Record<string, TaskFormat> = {
  '.jsonl': 'jsonl',
  '.ndjson': 'jsonl',
  '.json': 'json',
  '.yaml': 'yaml',
  '.yml': 'yaml',
  '.csv': 'csv',
  '.tsv': 'tsv',
  '.tab': 'tsv',
  '.xlsx': 'xlsx',
  '.xlsm': 'xlsx',
};

export const formatOfExtension = (extension: string): TaskFormat | undefined => EXTENSIONS[extension.toLowerCase()];

export function formatOfName(file: string): TaskFormat | undefined {
  const extension = extname(file).toLowerCase();
  if (/^\.(xlsb?|ods|numbers)$/.test(extension))
    throw invalid(`${file} is a kind of workbook that cannot be read. Save it as .xlsx.`);
  return formatOfExtension(extension);
}

/** `fields` are those that the templates name, if the prompt is one. */
export function formatOfContent({ head }: Source, fields: string[] | undefined): TextFormat {
  if (fields?.length === 0) return 'lines';
  if (/^\s*(\{|\[\s*[{"\]])/.test(head)) return 'json';
  if (/^(\s*#.*\n)*\s*(---\s*\n|-\s+\w+:\s|prompt:\s)/.test(head)) return 'yaml';
  const hasPromptColumn = /(^|[,;\t|])"?prompt"? *([,;\t|]|$)/im.test(head.split('\n', 5).join('\n'));
  return fields || hasPromptColumn ? 'csv' : 'lines';
}
