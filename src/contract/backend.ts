/** What a child's model calls go to: a model with a key, or an agent with its login. */
export interface Backend {
  /** Children whose backends have the same `id` are paused together. It is never shown or stored. */
  id: string;
  name: string;
}

/** What an external agent's work is billed to. */
export interface Login {
  /** Such as `the ChatGPT plus subscription` or `the API key in ANTHROPIC_API_KEY`. */
  name: string;
  subscription: boolean;
}

/** What a failed call says about its backend. */
export interface BackendTrouble {
  /**
   * - `limited`: a rate limit, a usage limit or overload.
   * - `down`: it cannot be reached, or says that it is out of service.
   * - `failing`: a server error, which this one request may have caused.
   * - `refusing`: a bad key, no credit or an unknown model. Waiting will not help.
   */
  kind: 'limited' | 'down' | 'failing' | 'refusing';
  retryAfterMs?: number;
}

/** On a result whose task ended because its backend served nobody. */
export interface Outage {
  backend: string;
  /** When the backend said that it would serve again, in ISO 8601. */
  until?: string;
}
