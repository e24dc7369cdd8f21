import { stripVTControlCharacters } from 'node:util';

/** Text from a model or a file, with nothing left that a terminal would act on. Tabs and line breaks stay. */
export const terminalSafe = (text: string): string =>
  stripVTControlCharacters(text)
    .replace(/\r\n?/g, '\n')
    .replace(/[^\P{Cc}\t\n]|[\u202d\u202e]/gu, '');

/** `JSON.stringify` leaves the upper control characters as they are, and some terminals obey those too. */
export const jsonLine = (value: unknown): string =>
  `${JSON.stringify(value).replace(/[\u007f-\u009f]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`)}\n`;
