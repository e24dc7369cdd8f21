import type { Config } from '../../src/config/schema.js';
import { messageOf } from '../../src/util/errors.js';
import { describeNeed, fits, readAdverts } from './offers.js';
import type { ClusterSettings } from './provider.js';
import { connect, PREFIX } from './redis.js';
import { refusalOf } from './refusals.js';

export async function checkCluster(
  settings: ClusterSettings,
  { sandbox, network }: Config,
): Promise<{ version?: string; problem?: string }> {
  const cluster = await connect(settings).catch(messageOf);
  if (typeof cluster === 'string') return { problem: cluster };
  try {
    const refusal = await cluster.redis.set(`${PREFIX}:doctor`, '', 'PX', 1).then(() => undefined, refusalOf);
    if (refusal) return { problem: `${cluster.name} refuses writes: ${refusal}.` };
    const need = { provider: settings.provider, model: settings.model, sandbox, network, tools: settings.tools };
    const able = (await readAdverts(cluster.redis)).filter(({ offer }) => fits(need, offer));
    // Valkey gives a redis_version too, and its own after that.
    const versions = (await cluster.redis.info('server')).match(/(?<=^(?:redis|valkey)_version:)\S+/gm);
    const version = `${versions?.at(-1)}, ${able.length} workers`;
    if (able.length > 0) return { version };
    return { version, problem: `No worker offers ${describeNeed(need)}; start one with: offshoot worker --url URL` };
  } catch (error) {
    return { problem: `${cluster.name} answered: ${messageOf(error)}` };
  } finally {
    cluster.redis.disconnect();
  }
}
