import { rm } from 'node:fs/promises';

/** Gives `work` the environment in which git uses a scratch file as its index. A kill may have left that locked. */
export async function withIndex<T>(index: string, work: (env: Record<string, string>) => Promise<T>): Promise<T> {
  const discard = (): Promise<unknown> =>
    Promise.all([index, `${index}.lock`].map((file) => rm(file, { force: true })));
  await discard();
  try {
    return await work({ GIT_INDEX_FILE: index });
  } finally {
    await discard();
  }
}
