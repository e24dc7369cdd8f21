import type { MockAnswer, MockRequest } from './mock-model.js';

export const isReader = ({ prompt }: Pick<MockRequest, 'prompt'>): boolean => /<(answer|notes) /.test(prompt);

/** A faithful reader: it answers with each mark, such as `#12`, that it was shown outside a label, in their order. */
export const marksIn = (text: string): string[] => text.match(/(?<!")#\d+/g) ?? [];

/** As a server with this context refuses a request. */
export const overflowOf = ({ raw }: MockRequest, window: number): MockAnswer | undefined =>
  raw.length / 4 > window
    ? { status: 400, error: `This model's maximum context length is ${window} tokens. Please reduce the length.` }
    : undefined;

export const marks = (count: number): string[] => Array.from({ length: count }, (_, n) => `#${n}`);
