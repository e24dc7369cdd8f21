import type { Effort } from '../../src/contract/model.js';
import { nearestOf } from '../../src/models/effort.js';
import type { Rpc } from '../external/rpc.js';

interface Catalog {
  data: { model: string; supportedReasoningEfforts: { reasoningEffort: string }[] }[];
}

/** The nearest level that Codex lists for a model. One that it does not list gets ours, for its server to judge. */
export async function effortOn(rpc: Rpc, model: string, effort: Effort): Promise<string> {
  const { data } = await rpc.request<Catalog>('model/list', { includeHidden: true });
  const levels = data.find((each) => each.model === model)?.supportedReasoningEfforts ?? [];
  const offered = levels.map(({ reasoningEffort }) => reasoningEffort);
  return nearestOf(offered, effort) ?? effort;
}
