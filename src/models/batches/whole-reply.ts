import type { LineOutcome } from '../../contract/batch.js';
import { messageOf } from '../../util/errors.js';
import { CUT_SHORT } from '../failure.js';
import { ModelError, type ReplyReader } from '../model.js';

/** Reads a reply that came whole, as the events that would have streamed it. So each API's replies have one reader. */
export function readWhole(reader: ReplyReader, events: () => object[]): LineOutcome {
  try {
    for (const event of events()) reader.read(JSON.stringify(event));
    const reply = reader.reply();
    if (reply) return { reply };
    throw new ModelError(CUT_SHORT);
  } catch (error) {
    const usage = (error instanceof ModelError && error.failure.usage) || reader.soFar().counts;
    return { refusal: { status: 500, body: messageOf(error) }, mayPass: true, usage };
  }
}

export const notRun = (why: string): LineOutcome => ({ refusal: { status: 500, body: why }, mayPass: true });
