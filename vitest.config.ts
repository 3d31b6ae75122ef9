import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const cores = availableParallelism();

export default defineConfig({
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // No test changes a module, and importing them all again for each file costs more than many files' tests.
    isolate: false,
    unstubEnvs: true,
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['{apps,libs,scripts}/**/*.test.ts'],
          maxWorkers: Math.min(cores, 8),
          sequence: { groupOrder: 0 },
        },
      },
      {
        extends: true,
        test: {
          name: 'e2e',
          include: ['test/**/*.test.ts'],
          globalSetup: ['scripts/e2e-setup.mjs'],
          // Each file starts several processes of its own, but also spends much of its time waiting.
          maxWorkers: Math.min(cores + 1, 6),
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
