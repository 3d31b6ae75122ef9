import { readFileSync } from 'node:fs';
import { defineConfig } from 'rolldown';

const { dependencies } = JSON.parse(readFileSync(new URL('package.json', import.meta.url), 'utf8'));
const SHEBANG = '#!/usr/bin/env node';

/** Whether an import names a dependency of the package, or a file inside one. */
function isDependency(id) {
  return Object.hasOwn(dependencies, id.split('/', id.startsWith('@') ? 2 : 1).join('/'));
}

/** The `belay` entry must start with a shebang, and no other file needs one. */
const shebang = {
  name: 'shebang',
  renderChunk: (code, chunk) =>
    chunk.isEntry && chunk.name === 'belay' && !code.startsWith('#!') ? `${SHEBANG}\n${code}` : null,
};

export default defineConfig({
  cwd: import.meta.dirname,
  input: {
    belay: 'apps/cli/src/main.ts',
    index: 'libs/sdk/src/index.ts',
    nats: 'libs/sdk/src/nats.ts',
    nest: 'libs/sdk/src/nest.ts',
    testing: 'apps/cli/src/test-runtime/index.ts',
    'store-worker': 'libs/store/src/worker.ts',
  },
  platform: 'node',
  external: isDependency,
  tsconfig: 'tsconfig.json',
  plugins: [shebang],
  onLog(level, log, report) {
    // Left as a warning, a mistyped import would ship and fail on a user's machine.
    report(log.code === 'UNRESOLVED_IMPORT' ? 'error' : level, log);
  },
  output: {
    format: 'esm',
    // All in one folder: the store finds its worker beside whichever file holds its own code.
    entryFileNames: '[name].js',
    chunkFileNames: '[name]-[hash].js',
    // Nest names providers, and errors name themselves, by their class.
    keepNames: true,
  },
});
