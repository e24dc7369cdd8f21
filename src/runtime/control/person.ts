import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { unauthorized, unknownChild } from '../../contract/errors.js';
import { parse } from '../../contract/parse.js';
import { answerSchema, personsText, type Told } from '../../contract/question.js';
import type { Runtime } from '../../contract/runtime.js';
import { openQuestions } from '../../store/questions.js';
import type { SharedParts } from '../engine.js';
import type { RunParts } from '../run/runs.js';
import type { Questions } from '../waits/questions.js';
import type { Dispatcher } from './dispatcher.js';
import { runIdOf, storeIfNew } from './run-controls.js';
import { toldInStore, withCorrection } from './telling.js';

const anId = z.string('Expected an id.');

/** The methods of a runtime by which a person answers its children, or corrects them, whoever owns their run. */
export function personControls(
  parts: RunParts & Pick<SharedParts, 'redact' | 'profiles'> & { dispatcher: Dispatcher; questions: Questions },
): Pick<Runtime, 'questions' | 'answer' | 'tell'> {
  const { store, dispatcher, questions, redact, profiles } = parts;

  async function requirePerson(id: string): Promise<void> {
    if (profiles.outer)
      throw unauthorized('This Offshoot was started inside a subagent, which cannot speak for the user.');
    await storeIfNew(parts, parse(anId, id));
  }

  return {
    async questions(run) {
      await storeIfNew(parts, undefined);
      return openQuestions(store.read, run === undefined ? undefined : await runIdOf(parts, run));
    },

    async answer(id, answer) {
      await requirePerson(id);
      return questions.answer(id, redact(parse(answerSchema, answer)));
    },

    async tell(id, message) {
      await requirePerson(id);
      const child = store.read.child(id);
      const run = child?.run ?? store.read.findRun(id)?.id;
      if (run === undefined) throw unknownChild(id);
      const messageId = randomUUID();
      const correction = { text: redact(parse(personsText, message)), child: child?.id };
      const told = await dispatcher.steer<Told>({ type: 'tell', id: run, messageId, ...correction }, (record) => ({
        told: withCorrection(record, messageId, correction),
      }));
      return told ?? toldInStore(store.read, run, correction);
    },
  };
}
