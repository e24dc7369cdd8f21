// What the reaper runs once its supervisor has died.
import { Sweeper } from './sweep.js';

const [prefix, since] = process.argv.slice(2);
if (prefix) await new Sweeper(Number(since)).sweep(prefix);
