// Builds the package into dist/, or into BELAY_BUILD_DIR. With --clean, leaves nothing of earlier builds.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join, posix, relative, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'rolldown';
import { command, library } from '../rolldown.config.mjs';
import { buildConsole } from './build-console.mjs';

const ROOT = resolve(import.meta.dirname, '..');
const CACHE = join(ROOT, '.cache');
const DIST = join(ROOT, 'dist');
const ENTRIES = Object.keys({ ...library.input, ...command.input }).map((name) => `${name}.js`);
/** A running process loads chunks lazily, so those of the last build, and of the hour before it, stay. */
const OLD_FILES_KEPT_MS = 60 * 60 * 1000;

function chooseTarget() {
  const target = resolve(ROOT, process.env.BELAY_BUILD_DIR || DIST);
  // The bundle must find node_modules above it, and files that are not of the build get deleted.
  if (target === DIST || target.startsWith(CACHE + sep)) return target;
  throw new Error(`BELAY_BUILD_DIR must be a folder inside ${CACHE}.`);
}

function filesIn(folder) {
  return fs
    .readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)));
}

/** Emits the SDK's declarations, with relative paths in place of the workspaces that users do not have. */
function emitTypes(folder) {
  const compiler = join(ROOT, 'node_modules', 'typescript', 'bin', 'tsc');
  const project = join(import.meta.dirname, 'tsconfig.sdk.json');
  execFileSync(process.execPath, [compiler, '-p', project, '--outDir', folder], { stdio: ['ignore', 2, 2] });
  for (const file of filesIn(folder)) {
    const top = posix.join(...file.split(sep).slice(1).fill('..'));
    const text = fs
      .readFileSync(join(folder, file), 'utf8')
      .replace(/(from |import\()(['"])@belay\/([\w-]+)\2/g, `$1$2${top}/$3/src/index.js$2`)
      .replace(/(from |import\()(['"])(\.[^'"]*)\.ts\2/g, '$1$2$3.js$2');
    fs.writeFileSync(join(folder, file), text);
  }
}

/** Emits the JSON Schemas for editors. Their generator is TypeScript, so it is bundled first, and does not ship. */
async function emitSchemas(folder) {
  const generator = join(folder, 'generator.mjs');
  await build({
    ...library,
    input: 'libs/definitions/src/schemas/json-schemas.ts',
    output: { file: generator },
  });
  const { jsonSchemas } = await import(pathToFileURL(generator).href);
  fs.rmSync(generator);
  for (const [name, schema] of Object.entries(jsonSchemas())) {
    fs.writeFileSync(join(folder, name), `${JSON.stringify(schema, null, 2)}\n`);
  }
}

/** Each rename is atomic and the entries go last, so a process that starts meanwhile finds a whole build. */
function moveInto(target, staging) {
  const files = filesIn(staging);
  for (const file of [...files.filter((name) => !ENTRIES.includes(name)), ...ENTRIES]) {
    fs.mkdirSync(dirname(join(target, file)), { recursive: true });
    fs.renameSync(join(staging, file), join(target, file));
  }
  return new Set(files);
}

function removeOldFiles(target, current, builtBefore) {
  for (const file of filesIn(target).filter((name) => !current.has(name))) {
    const builtAt = fs.statSync(join(target, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (builtAt < builtBefore) fs.rmSync(join(target, file), { force: true });
  }
}

async function main() {
  const target = chooseTarget();
  fs.mkdirSync(CACHE, { recursive: true });
  const staging = fs.mkdtempSync(join(CACHE, 'staging-'));
  try {
    for (const config of [library, command])
      await build({ ...config, output: { ...config.output, dir: staging } });
    fs.chmodSync(join(staging, 'belay.js'), 0o755);
    emitTypes(join(staging, 'types'));
    await emitSchemas(join(staging, 'schemas'));
    await buildConsole(join(staging, 'console'));
    const previousBuildAt = fs.statSync(join(target, 'belay.js'), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const builtBefore = process.argv.includes('--clean') ? Infinity : previousBuildAt - OLD_FILES_KEPT_MS;
    removeOldFiles(target, moveInto(target, staging), builtBefore);
  } finally {
    fs.rmSync(staging, { recursive: true, force: true });
  }
}

try {
  await main();
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
