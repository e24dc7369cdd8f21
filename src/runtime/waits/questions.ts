import { isDeepStrictEqual } from 'node:util';
import { invalid } from '../../contract/errors.js';
import type { Answer, Question } from '../../contract/question.js';
import { describeAnswer } from '../../contract/question-text.js';
import { answering, answerTo, asking, idOfTool, questionOf } from '../../store/questions.js';
import type { Store } from '../../store/store.js';
import { oneLine } from '../../util/text.js';
import type { Child } from '../child/child.js';
import type { ChildStatus } from '../child/status.js';
import type { QuestionStore } from '../turn/consult.js';

/** Children's questions and people's answers, in the store. */
export class Questions implements QuestionStore {
  constructor(private readonly store: Store) {}

  answerTo(id: string): Answer | null | undefined {
    return answerTo(this.store.read, id);
  }

  decisionOn(run: string, tool: string): Answer | undefined {
    return this.answerTo(idOfTool(run, tool)) ?? undefined;
  }

  ask(question: Question): void {
    this.store.write(...asking(question));
  }

  /** However a child's wait ends, it is no asker from the same commit on. */
  saw({ id, status }: Child, { waitsFor }: ChildStatus): void {
    if (waitsFor && 'questions' in waitsFor && !status.waitsFor) this.store.write(['dropAsker', [id]]);
  }

  /** Giving the same answer again does no harm. */
  async answer(id: string, answer: Answer): Promise<Question> {
    const { store } = this;
    await store.commit();
    const question = questionOf(store.read, id);
    if (!question) throw invalid(`There is no question with the id "${oneLine(id, 60)}".`);
    refuseMismatch(question, answer);
    if (question.children.length === 0 && this.answerTo(id) === null)
      throw invalid(`Nobody waits for an answer to ${id} any more.`);
    store.write(...answering(question, answer));
    await store.commit();
    const stored = this.answerTo(id);
    if (isDeepStrictEqual(stored, JSON.parse(JSON.stringify(answer)))) return question;
    throw invalid(`${id} has been answered already, and that stands: ${oneLine(describeAnswer(stored ?? ''), 200)}`);
  }
}

function refuseMismatch(question: Question, answer: Answer): void {
  const { id } = question;
  if ('tool' in question && typeof answer === 'string')
    throw invalid(`${id} is a call of ${question.tool}, so allow it or deny it. A denial may have a reason.`);
  if ('text' in question && typeof answer !== 'string' && (answer.allow || answer.always))
    throw invalid(`${id} is a question and no call, so answer it in words, or deny it.`);
}
