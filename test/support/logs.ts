import { onTestFinished, vi } from 'vitest';

/** Gives the lines that the runtimes which are made after this call log, from `level` up. */
export function captureLogs(level = '') {
  const lines = [];
  vi.stubEnv('OFFSHOOT_LOG', level);
  const write = vi
    .spyOn(process.stderr, 'write')
    .mockImplementation((line) => lines.push(JSON.parse(String(line))) > 0);
  onTestFinished(() => write.mockRestore());
  return lines;
}
