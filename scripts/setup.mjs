// Makes a clone ready to use: installs what is missing, then builds. It runs before anything is installed, so it
// imports only Node's own modules.
//   --no-build   only install
//   --package    npm's `prepare` step: a clean dist/, which needs no native module
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

const ROOT = resolve(import.meta.dirname, '..');
/** npm hands its settings down to scripts. These would send an install elsewhere, or make it do nothing. */
const OUTER_SETTINGS =
  /^npm_config_(global|prefix|location|dry_run|install_links|package_lock|allow_scripts)$/i;

function run(description, command, args, env) {
  // Standard output belongs to whatever comes next, such as the JSON of `npm pack`.
  const { status, error } = spawnSync(command, args, { cwd: ROOT, env, stdio: ['ignore', 2, 2] });
  if (status === 0) return;
  console.error(`Could not ${description}: ${error?.message ?? 'see the messages above'}.`);
  process.exit(1);
}

function npm(description, args) {
  const inherited = Object.entries(process.env).filter(([name]) => !OUTER_SETTINGS.test(name));
  const env = { JOBS: 'max', ...Object.fromEntries(inherited), BELAY_SETTING_UP: '1' };
  // Naming npm's own script spares a shell, which Windows would need for `npm.cmd`.
  const script = process.env.npm_execpath;
  if (script?.endsWith('npm-cli.js')) run(description, process.execPath, [script, ...args], env);
  else run(description, 'npm', args, env);
}

function readJson(path) {
  return existsSync(join(ROOT, path)) ? JSON.parse(readFileSync(join(ROOT, path), 'utf8')) : undefined;
}

/** Compares versions, not file times: `npm install <package>` and `git checkout` touch the lock too. */
function matchesLock() {
  return Object.entries(readJson('package-lock.json').packages).every(([path, locked]) => {
    if (!path.includes('node_modules/')) return true;
    const installed = readJson(join(path, 'package.json'));
    if (installed === undefined) return Boolean(locked.optional);
    return Boolean(locked.link) || installed.version === locked.version;
  });
}

function install() {
  if (matchesLock()) return;
  console.error('Installing dependencies…');
  // `npm ci` starts by deleting node_modules, so an existing one is mended in place instead.
  const command = existsSync(join(ROOT, 'node_modules')) ? ['install', '--no-save'] : ['ci'];
  npm('install the dependencies', [
    ...command,
    '--include=dev',
    '--ignore-scripts',
    '--no-audit',
    '--no-fund',
  ]);
}

/** Also mends a binary that was made for another version of Node. */
function ensureSqlite() {
  const probe = "new (require('better-sqlite3'))(':memory:')";
  if (spawnSync(process.execPath, ['-e', probe], { cwd: ROOT }).status === 0) return;
  console.error('Setting up SQLite. Where no binary can be downloaded, it compiles for a few minutes…');
  npm('set up better-sqlite3', ['rebuild', 'better-sqlite3', '--ignore-scripts=false']);
}

function build(args, env) {
  run('build', process.execPath, [join(ROOT, 'scripts', 'build.mjs'), ...args], env);
}

// An npm that this script started may run `prepare`, which is this script again.
if (process.env.BELAY_SETTING_UP === undefined) {
  const intoDist = { ...process.env, BELAY_BUILD_DIR: '' };
  install();
  if (process.argv.includes('--package')) {
    build(['--clean'], intoDist);
  } else {
    ensureSqlite();
    if (!process.argv.includes('--no-build')) build([], intoDist);
  }
}
