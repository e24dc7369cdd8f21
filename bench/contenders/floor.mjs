import { lookup } from '../workload.mjs';
import { runWith } from './floor-loop.mjs';

await runWith(lookup);
