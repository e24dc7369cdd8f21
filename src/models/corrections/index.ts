import type { ModelConfig } from '../../config/schema.js';
import { withoutTier } from '../../config/tier.js';
import type { Message } from '../../contract/message.js';
import { EFFORTS } from '../../contract/model.js';
import { type Complaint, type Model, ModelError, type Preamble, type WireFailure } from '../model.js';
import { type Adjustment, type Adjustments, NO_ADJUSTMENTS, OPTIONAL_FIELDS } from './adjustments.js';
import { effortAdjustments, nearestEffort, withoutEfforts } from './effort.js';
import { RefusedMedia } from './media.js';
import { RefusedReasoning } from './reasoning.js';
import { offeredTool, toolAdjustments } from './tools.js';

type Build = (config: ModelConfig, preamble: Preamble, adjustments: Adjustments) => Model;

/** Adjusts later requests by what the server refuses. A failure that a retry will now avoid is marked `corrected`. */
export function correctingModel(config: ModelConfig, preamble: Preamble, build: Build): Model {
  const reasoning = new RefusedReasoning();
  const media = new RefusedMedia();
  let known = NO_ADJUSTMENTS;
  let model: Model | undefined;

  function learn(complaint: Complaint, used: Adjustments): boolean {
    const adjustments = adjustmentsFor(complaint, config, preamble, used);
    if (adjustments.some((adjustment) => !known.has(adjustment)))
      [known, model] = [new Set([...known, ...adjustments]), undefined];
    // Measured against this request and not against `known`, which a sibling's failure may have added to.
    return adjustments.some((adjustment) => !used.has(adjustment));
  }

  /** Says whether the next request for the `history` will differ from the one that was `sent`. */
  function correct(
    { complaint, kind }: WireFailure,
    history: readonly Message[],
    sent: readonly Message[],
    used: Adjustments,
  ): boolean {
    switch (complaint?.fault) {
      case undefined:
        return kind === 'rejected' && media.refuse(sent);
      case 'many-images':
        return media.dropOldest(sent);
      case 'bound-reasoning':
      case 'stale-reasoning':
        return reasoning.refuse(history, sent, complaint.fault === 'bound-reasoning');
      default:
        return learn(complaint as Complaint, used);
    }
  }

  return async (call) => {
    const used = known;
    model ??= build(
      { ...(used.has('omit service_tier') ? withoutTier(config) : config), effort: nearestEffort(config.effort, used) },
      { ...preamble, tools: preamble.tools.map((tool) => offeredTool(tool, used)) },
      used,
    );
    const messages = media.without(reasoning.without(call.messages));
    try {
      const reply = await model({ ...call, messages });
      reasoning.replied(call.messages, reply.content);
      return reply;
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      const corrected = correct(error.failure, call.messages, messages, used);
      throw corrected ? new ModelError({ ...error.failure, kind: 'transient', corrected }) : error;
    }
  };
}

function adjustmentsFor(
  { fault, body }: Complaint,
  config: ModelConfig,
  { tools }: Preamble,
  used: Adjustments,
): Adjustment[] {
  const effort = nearestEffort(config.effort, used);
  const isChat = config.api === 'openai-chat';
  switch (fault) {
    case 'tool-schema':
      return toolAdjustments(tools, used, body);
    case 'effort-level':
      return effort ? effortAdjustments(effort, body) : [];
    case 'any-effort':
      return effort ? withoutEfforts(EFFORTS) : [];
    case 'optional-field': {
      if (config.api === 'openai-responses' && body.includes('"include"')) return ['omit include'];
      // Only `flex` is a wish. Any other tier is the user's demand.
      const isOurs = (field: string): boolean =>
        field === 'service_tier' ? config.options?.service_tier === 'flex' : isChat || field.startsWith('prompt_cache');
      const fields = OPTIONAL_FIELDS.filter(
        (field) => config.api.startsWith('openai-') && isOurs(field) && body.includes(field),
      );
      return fields.map((field) => `omit ${field}` as const);
    }
    case 'limit-name':
      return isChat ? ['use max_completion_tokens'] : [];
    case 'role-order':
      return isChat ? ['alternate roles'] : [];
    case 'unsigned-call':
      return isChat ? ['sign calls'] : [];
    case 'pdf-part':
      return isChat ? ['send PDFs as images'] : [];
    case 'blocked':
    case 'many-images':
    case 'bound-reasoning':
    case 'stale-reasoning':
      return [];
  }
}
