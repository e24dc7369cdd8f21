import { estimateText } from '../../../src/models/estimate.js';
import { createModel } from '../../../src/models/index.js';
import type { Model } from '../../../src/models/model.js';
import { mayHideOutput, reasonsSilently } from '../../../src/models/unseen-output.js';
import type { LoopConfig } from '../../../src/pool/protocol.js';
import { CutPromptCheck } from './cut-prompt.js';
import { ModelLimits } from './limits.js';
import { SUMMARY_PREAMBLE } from './summary.js';

export interface PreparedModel {
  call: Model;
  summarise: Model;
  isBatched: boolean;
  preambleTokens: number;
  showsOutput: boolean;
  reasonsSilently: boolean;
  limits: ModelLimits;
  cutCheck: CutPromptCheck;
}

export function prepareModel({ model, apiKey, isBatched, system, tools }: LoopConfig): PreparedModel {
  const preambleTokens = estimateText(system + JSON.stringify(tools));
  let summariser: Model | undefined;
  return {
    call: createModel(model, apiKey, { system, tools }),
    summarise(call) {
      summariser ??= createModel(model, apiKey, SUMMARY_PREAMBLE);
      return summariser(call);
    },
    isBatched,
    preambleTokens,
    showsOutput: !mayHideOutput(model),
    reasonsSilently: reasonsSilently(model),
    limits: new ModelLimits(model),
    cutCheck: new CutPromptCheck(preambleTokens),
  };
}
