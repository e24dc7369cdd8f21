import type { MockAnswer, MockRequest } from './mock-model.js';

export const WIRE_FORMATS = [
  { api: 'openai-chat' },
  { api: 'openai-responses' },
  { api: 'anthropic' },
  { api: 'ai-sdk', package: '@ai-sdk/anthropic' },
];

export interface Wanted extends Pick<MockAnswer, 'calls' | 'then' | 'until'> {
  /** How many tokens the whole reply takes. */
  tokens: number;
  as?: 'text' | 'trickled text' | 'reasoning' | 'hidden reasoning';
}

const TOKEN = 'abc ';
const PIECE_TOKENS = 10;

/** A backend that keeps to a request's limit, and has its own count of what it served. Base64 is three times as dense. */
export function billing(want: (request: MockRequest) => Wanted | Promise<Wanted>) {
  const bill = { input: 0, output: 0, cut: 0, inFlight: 0, mostInFlight: 0, tokens: () => bill.input + bill.output };
  async function script(request: MockRequest): Promise<MockAnswer> {
    const encoded = request.raw.match(/[\w+/]{200,}/g)?.join('').length ?? 0;
    const input = Math.ceil((Buffer.byteLength(request.raw) + 2 * encoded) / 4);
    bill.input += input;
    bill.mostInFlight = Math.max(bill.mostInFlight, ++bill.inFlight);
    void request.closed.then(() => bill.inFlight--);

    const { tokens, as = 'text', calls, ...rest } = await want(request);
    const output = Math.min(tokens, request.maxTokens ?? tokens);
    bill.cut += Number(output < tokens);
    const answer = {
      ...rest,
      usage: { input, output },
      ...(output < tokens ? { finish: 'length' as const } : { calls }),
    };
    if (as === 'trickled text') {
      const chunks = Array.from({ length: Math.ceil(output / PIECE_TOKENS) }, (_, index) =>
        TOKEN.repeat(Math.min(PIECE_TOKENS, output - index * PIECE_TOKENS)),
      );
      const trickle = (event: string) => {
        bill.output += event.split(TOKEN).length - 1;
      };
      return { ...answer, chunks, trickle };
    }
    bill.output += output;
    return { ...answer, ...(as === 'hidden reasoning' ? { text: 'ok' } : { [as]: TOKEN.repeat(output) }) };
  }
  return { bill, script };
}
