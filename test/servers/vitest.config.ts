import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: { include: ['test/servers/*.test.ts'], testTimeout: 240_000, hookTimeout: 120_000, maxWorkers: 1 },
});
