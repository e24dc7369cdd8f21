import { expect, test } from 'vitest';
import { docx, paragraph } from '../../support/office.js';
import { collect } from '../../support/runtime.js';
import { stage } from '../support/stage.js';
import type { Subject } from '../support/subjects.js';

export function documents(subject: Subject) {
  test('a document reaches the model as text, and its answer reaches a reduce', async () => {
    const { runtime, model } = await stage(subject, ['A summary.', 'A report.']);
    const attach = { name: 'a.docx', bytes: docx(paragraph('Quarterly figures')) };
    const { run } = await runtime.submit([{ prompt: 'Summarise.', attach }], { reduce: 'Report.' });
    expect(await collect(runtime.resume(run))).toMatchObject([
      { stopReason: 'completed' },
      { stopReason: 'completed', output: 'A report.', reduced: { answers: 1 } },
    ]);
    expect(model.requests.map(({ raw }) => raw)).toEqual(
      ['Quarterly figures', 'A summary.'].map((text) => expect.stringContaining(text)),
    );
  });
}
