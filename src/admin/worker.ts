import { connect } from '../../providers/cluster/redis.js';
import { offerOf, workerConfig } from '../../providers/cluster/serving.js';
import { ClusterWorker } from '../../providers/cluster/worker.js';
import { compose } from '../compose.js';
import type { Config } from '../config/schema.js';
import { subtreeRunner } from '../runtime/cluster-worker/subtree.js';

export interface Serving {
  worker: Pick<ClusterWorker, 'running' | 'drain'>;
  /** The Redis, without its password. */
  cluster: string;
  providers: string[];
  config: Config;
}

/** Runs tasks for the submitters that use one Redis, until `serve` resolves. */
export async function asClusterWorker(
  loaded: Config,
  { url, name }: { url: string; name: string },
  serve: (serving: Serving) => Promise<void>,
): Promise<void> {
  const config = workerConfig(loaded);
  const shared = await compose(config);
  try {
    const offer = offerOf(config, shared.profiles.toolNames);
    const cluster = await connect({ url });
    const self = { where: name, capacity: config.concurrency, offer };
    const worker = new ClusterWorker(cluster, subtreeRunner(shared), self, shared.log);
    await serve({ worker, cluster: cluster.name, providers: Object.keys(offer.providers), config });
    await worker.close();
  } finally {
    await shared.release();
  }
}
