// Runs once before the tests under test/, and only when one of them is selected.
import { execFileSync } from 'node:child_process';
import { join, resolve } from 'node:path';
import { startPostgres } from '../test/support/postgres.ts';
import { findNatsServer } from './nats-server.mjs';

const ROOT = resolve(import.meta.dirname, '..');

export async function setup() {
  // Tests inherit both variables, and run the command at `$BELAY_BUILD_DIR/belay.js`.
  process.env.BELAY_BUILD_DIR = resolve(ROOT, process.env.BELAY_BUILD_DIR || 'dist');
  execFileSync(process.execPath, [join(ROOT, 'scripts', 'build.mjs')], { stdio: 'inherit' });
  process.env.BELAY_TEST_NATS_SERVER = await findNatsServer();
  if (process.env.BELAY_TEST_STORE !== 'postgres') return undefined;
  const postgres = await startPostgres();
  process.env.BELAY_TEST_POSTGRES_URL = postgres.url;
  return () => postgres.stop();
}
