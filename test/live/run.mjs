// `npm run test:live [-- --server llama.cpp]`: sets a real model up, and runs Belay against it.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { SERVERS } from './servers.mjs';
import { DownloadRefused, setUp } from './set-up.mjs';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    server: { type: 'string', default: 'ollama' },
    'set-up-only': { type: 'boolean' },
    'skip-if-refused': { type: 'boolean' },
  },
});

async function main() {
  if (!Object.hasOwn(SERVERS, values.server))
    throw new Error(`--server must be ${Object.keys(SERVERS).join(' or ')}, not ${values.server}.`);
  await setUp(values.server);
  if (values['set-up-only']) return 0;
  const vitest = join(import.meta.dirname, '../../node_modules/vitest/vitest.mjs');
  const config = join(import.meta.dirname, 'vitest.config.ts');
  const only = positionals.flatMap((name) => ['--testNamePattern', name]);
  const env = { ...process.env, BELAY_TEST_LIVE_SERVER: values.server };
  const args = [vitest, 'run', '--config', config, ...only];
  return spawnSync(process.execPath, args, { env, stdio: 'inherit' }).status ?? 1;
}

try {
  process.exitCode = await main();
} catch (error) {
  const skips = error instanceof DownloadRefused && values['skip-if-refused'];
  console.error(skips ? `SKIPPED: the live model was not tested. ${error.message}` : error.message);
  process.exitCode = skips ? 0 : 1;
}
