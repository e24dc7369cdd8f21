export const OUT_OF_DESCRIPTORS = 'there are no file descriptors left; raise the limit with ulimit -n';

export const lacksDescriptors = (error: unknown): boolean =>
  ['EMFILE', 'ENFILE'].includes((error as { code?: string } | undefined)?.code ?? '');

export function messageOf(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  return lacksDescriptors(error) ? `${message}: ${OUT_OF_DESCRIPTORS}` : message;
}

/** What `work` returns, or nothing if it throws. */
export function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
