// Builds the console with Vite, or copies the last build if nothing that goes into it has changed.
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { join, resolve } from 'node:path';
import { licences } from './licences.mjs';

const ROOT = resolve(import.meta.dirname, '..');
const SOURCE = join(ROOT, 'apps', 'console');
const CONTRACTS = join(ROOT, 'libs', 'contracts', 'src');
const BUILDS = join(ROOT, '.cache', 'console-builds');
const BUILDS_KEPT_MS = 60 * 60 * 1000;

function hashOfInputs() {
  const sources = [SOURCE, CONTRACTS]
    .flatMap((folder) => fs.readdirSync(folder, { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile() && !entry.name.endsWith('.test.ts'))
    .map((entry) => join(entry.parentPath, entry.name));
  const hash = createHash('sha256');
  for (const file of [...sources.toSorted(), join(ROOT, 'package.json'), import.meta.filename])
    hash.update(`${file}\0`).update(fs.readFileSync(file));
  return hash.digest('hex').slice(0, 16);
}

async function bundle(outDir) {
  const { build } = await import('vite');
  // Vite would otherwise ship React's development build from under a test runner.
  process.env.NODE_ENV = 'production';
  await build({
    root: SOURCE,
    configFile: false,
    envDir: false,
    logLevel: 'error',
    plugins: [licences],
    // The Content-Security-Policy allows nothing inline.
    build: { outDir, assetsInlineLimit: 0, modulePreload: false, reportCompressedSize: false },
  });
}

function removeOldBuilds() {
  for (const folder of fs.readdirSync(BUILDS).map((name) => join(BUILDS, name))) {
    const builtAt = fs.statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (builtAt < Date.now() - BUILDS_KEPT_MS) fs.rmSync(folder, { recursive: true, force: true });
  }
}

export async function buildConsole(target) {
  const kept = join(BUILDS, hashOfInputs());
  if (!fs.existsSync(kept)) {
    fs.mkdirSync(BUILDS, { recursive: true });
    removeOldBuilds();
    const fresh = fs.mkdtempSync(`${kept}-`);
    await bundle(fresh);
    try {
      fs.renameSync(fresh, kept);
    } catch (error) {
      // Another build of the same inputs may have finished first.
      if (!fs.existsSync(kept)) throw error;
    }
  }
  fs.cpSync(kept, target, { recursive: true });
}
