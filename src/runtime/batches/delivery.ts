import { callsOf, textOf } from '../../contract/message.js';
import type { Reply } from '../../contract/model.js';
import { type TokenCounts, toBatchUsage, type Usage } from '../../contract/usage.js';
import { likelyTokens, textIn } from '../../models/density.js';
import { unfinished } from '../../scheduler/causes.js';
import { dropping, placing, type SettledRequest, type StoredRequest } from '../../store/batches.js';
import type { Child } from '../child/child.js';
import type { RunParts } from '../run/runs.js';
import type { Requests } from './requests.js';

/** A reply that its share of a cap has cut gets this many times the room in the next batch. */
const MORE_ROOM = 4;

export type DeliveryParts = RunParts & { requests: Requests };

/** Gives a child what became of its request. The charge, the reply and the request's removal share one commit. */
export function deliver(child: Child, { request, backend, outcome }: SettledRequest, parts: DeliveryParts): void {
  const { store, lifecycle } = parts;
  const { waitsFor, descriptor } = child.status;
  const isAwaited = waitsFor?.for === 'batch' && waitsFor.request === request.id;
  const isKilled = child.run.record.status === 'killed';
  const reply = 'reply' in outcome ? outcome.reply : undefined;
  const counts = reply ? countsOf(reply, request) : 'usage' in outcome ? outcome.usage : undefined;
  const price = descriptor.profile.route[request.place]?.plan.price;
  if (counts)
    child.run
      .pastSteps(backend)
      .learn({ ...request.size, price }, { usage: counts, wasCut: reply?.finish === 'length' });

  const again = isAwaited && !isKilled ? nextTry(request, outcome) : undefined;
  store.write(...(again ? [placing(again, null)] : dropping(request.id)));
  const isStep = reply && isAwaited && !again;
  if (isStep) recordReply(child, reply, toBatchUsage(counts as TokenCounts, price, 1), parts);
  else if (counts) child.record({ type: 'usage', usage: toBatchUsage(counts, price, 0) });
  if (!isAwaited || again) return;

  const refused = 'refusal' in outcome && !isKilled ? { ...outcome.refusal, digest: request.digest } : undefined;
  child.record({ type: 'waited', refused });
  const isCut = reply && reply.finish !== 'stop';
  const cause =
    'unaffordable' in outcome
      ? outcome.unaffordable
      : isCut && ((reply.finish === 'length' && request.lowered?.cause) || unfinished(reply));
  if (isKilled) lifecycle.activateSubtree(child);
  else if (cause) lifecycle.stop(child, 'failure', cause);
  else lifecycle.activate(child);
}

/** The request as it goes into the next batch, if it is to be sent again. */
function nextTry(request: StoredRequest, outcome: SettledRequest['outcome']): StoredRequest | undefined {
  const { lowered, size, triesLeft } = request;
  // Its child was stopped, and has been retried since.
  if ('unwanted' in outcome) return request;
  if ('refusal' in outcome)
    return outcome.mayPass && triesLeft > 0 ? { ...request, triesLeft: triesLeft - 1 } : undefined;
  if (!('reply' in outcome) || outcome.reply.finish !== 'length' || !lowered || lowered.cause) return undefined;
  return { ...request, size: { ...size, likelyOutput: Math.min(size.outputLimit, MORE_ROOM * lowered.outputLimit) } };
}

const countsOf = ({ usage, content }: Reply, { size }: StoredRequest): TokenCounts =>
  usage ?? {
    inputTokens: size.inputTokens,
    outputTokens: content.reduce((sum, block) => sum + likelyTokens(textIn(block)), 0),
    estimated: true,
  };

function recordReply(child: Child, reply: Reply, usage: Usage, { requests }: DeliveryParts): void {
  const isWhole = reply.finish === 'stop';
  const content = isWhole ? reply.content : reply.content.filter(({ type }) => type === 'text');
  const [text, calls] = [textOf(content), callsOf(content)];
  child.progress({ type: 'step' });
  if (text) child.progress({ type: 'text', text });
  child.record({ type: 'reply', content, usage });
  for (const { type, id: callId, name, arguments: args } of calls)
    child.progress({ type, callId, name, arguments: args });
  const data = requests.batchesOf(child.ref.provider, child.plan).checkpointAfter({ ...reply, content });
  if (data !== undefined) child.record({ type: 'checkpoint', data });
  // Nobody will accept it now, and a retry would ask again for an answer that had not been accepted.
  const isPlainAnswer = isWhole && calls.length === 0 && /\S/.test(text) && !child.descriptor.profile.outputSchema;
  if (isPlainAnswer && child.run.record.status === 'killed') child.record({ type: 'answered' });
}
