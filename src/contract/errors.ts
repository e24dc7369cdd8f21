export type SubagentErrorCode =
  | 'NO_PROVIDER'
  | 'DUPLICATE_PROVIDER'
  | 'UNSUPPORTED_CAPABILITY'
  | 'INVALID_REQUEST'
  | 'DEPTH_EXCEEDED'
  | 'NOT_RESUMABLE'
  | 'NOT_SENT'
  | 'UNAUTHORIZED'
  | 'DRAINING';

/** A request or a configuration was refused, and nothing was started. */
export class SubagentError extends Error {
  override name = 'SubagentError';

  constructor(
    readonly code: SubagentErrorCode,
    message: string,
  ) {
    super(message);
  }
}

export class SubagentDepthError extends SubagentError {
  override name = 'SubagentDepthError';

  constructor(
    readonly depth: number,
    readonly maxDepth: number,
  ) {
    super('DEPTH_EXCEEDED', `A child at depth ${depth} would pass maxDepth (${maxDepth}); do the work at this level.`);
  }
}

/** The store cannot be opened or written. What it acknowledged earlier is safe. */
export class StoreError extends Error {
  override name = 'StoreError';
}

export const invalid = (message: string): SubagentError => new SubagentError('INVALID_REQUEST', message);
export const unknownChild = (id: string): SubagentError => invalid(`There is no child or run with the id "${id}".`);
export const unauthorized = (message: string): SubagentError => new SubagentError('UNAUTHORIZED', message);
export const notResumable = (message: string): SubagentError => new SubagentError('NOT_RESUMABLE', message);

/** What a tool throws if its child may not do this. */
export class Denied extends Error {
  constructor(reason: string) {
    super(`Denied: ${reason}`);
  }
}

/** What a tool throws for a file that is there, but that it cannot show. */
export class Unreadable extends Error {}
