import type { Marked } from '../../output/columns.js';
import { saveResults, saveText } from '../../output/file.js';
import { StoreView } from '../../runtime/read/view.js';
import { messageOf } from '../../util/errors.js';
import { answerText, resultText } from './output/results.js';
import type { OutputFile } from './output-file.js';
import type { RunOutput } from './run-output.js';
import { commandFor } from './state-folder.js';

interface Saved {
  isSaved: boolean;
  remark: string;
}

/** Writes a run's results from the store, in the tasks' order. Nothing is in the user's folder until they are all there. */
export async function saveOutput(output: RunOutput, file: OutputFile, state: string, run: string): Promise<Saved> {
  const { name, path, format } = file;
  const view = StoreView.open(state);
  const selected = (isWanted: (result: Marked) => boolean): Iterable<Marked> => ({
    *[Symbol.iterator]() {
      for (const result of view?.resultsInOrder(run) ?? [])
        if (isWanted(result)) yield* [output.select(result) ?? []].flat();
    },
  });
  try {
    if (!view) throw new Error('the state folder is gone');
    let cut: string | undefined;
    if (format)
      cut = await saveResults(
        path,
        format,
        output.shape,
        selected(({ reduced }) => !reduced),
      );
    else if (!output.hasOneAnswer)
      saveText(
        path,
        Array.from(
          selected(() => true),
          (result) => resultText(result, (_, text) => text),
        ),
      );
    else {
      const [answer] = selected((result) => output.isTheAnswer(result) && result.stopReason === 'completed');
      if (!answer) return { isSaved: false, remark: `${name} was not written, since there is no answer.` };
      saveText(path, [answerText(answer)]);
    }
    return { isSaved: true, remark: `Wrote ${name}.${cut ? ` ${cut}` : ''}` };
  } catch (error) {
    const again = commandFor(state, `results ${run} --output FILE`);
    return { isSaved: false, remark: `Cannot write ${name}: ${messageOf(error)}. The results are stored: ${again}` };
  } finally {
    await view?.close();
  }
}
