export interface Finding {
  kind: 'model' | 'provider' | 'sandbox';
  name: string;
  /** `absent`: not there, but nothing in the config asks for it. */
  status: 'ok' | 'broken' | 'absent';
  /** What it is: a model's id and server, or a provider's type. */
  about: string;
  version?: string;
  capabilities?: string[];
  /** What is wrong, and how to put it right. */
  problem?: string;
  /** What may make tasks fail, and how to put it right. */
  warning?: string;
}

export type Verdict = Pick<Finding, 'version' | 'problem' | 'warning'>;
