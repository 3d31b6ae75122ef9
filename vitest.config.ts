import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // No test changes a module, and importing them all again for each file costs more than many files' tests.
    isolate: false,
    unstubEnvs: true,
    // Many files start processes of their own, but also spend much of their time waiting.
    maxWorkers: Math.min(availableParallelism() + 1, 6),
    projects: [
      // A project of its own starts first, so that this long file does not end alone.
      { extends: true, test: { name: 'simulation', include: ['test/simulation/*.test.ts'] } },
      { extends: true, test: { name: 'unit', include: ['{apps,libs,scripts}/**/*.test.ts'] } },
      {
        extends: true,
        test: {
          name: 'e2e',
          include: ['test/**/*.test.ts'],
          exclude: ['**/node_modules/**', 'test/simulation/**'],
          globalSetup: ['scripts/e2e-setup.mjs'],
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
