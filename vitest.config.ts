import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // Tests spend much of their time waiting for processes, so no core is kept free.
    maxWorkers: '100%',
    tags: [{ name: 'load', description: 'Slow or heavy, so npm test leaves it out.' }],
    unstubEnvs: true,
    // These have commands of their own.
    exclude: ['test/conformance/**', 'test/package/**', 'test/servers/**', '**/node_modules/**'],
    // Tests wait for events, so these limits only turn a hang into a failure.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
