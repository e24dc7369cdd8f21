import { LOOKUP, lookup } from '../workload.mjs';

export default [{ ...LOOKUP, readOnly: true, execute: lookup }];
