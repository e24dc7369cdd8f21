import type { Login } from '../../contract/backend.js';

export interface Finding {
  kind: 'model' | 'provider' | 'sandbox' | 'check';
  name: string;
  /** `absent`: not there, but nothing in the config asks for it. */
  status: 'ok' | 'broken' | 'absent';
  about: string;
  version?: string;
  login?: Login;
  capabilities?: string[];
  problem?: string;
  warning?: string;
}

export type Verdict = Pick<Finding, 'version' | 'problem' | 'warning'>;
