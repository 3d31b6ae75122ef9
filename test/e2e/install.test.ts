// The package as a user gets it: the tarball's files and the dependencies that it declares, and nothing else.
// Those are linked from this checkout, so that nothing is downloaded or compiled.
import { execFile } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { ROOT } from '../support/belay.ts';
import { examplesIn } from '../support/doc-examples.ts';

const exec = promisify(execFile);
const readManifest = (dir) => JSON.parse(fs.readFileSync(join(dir, 'package.json'), 'utf8'));

let scratch;
let tarball;

/** A build of its own: other tests are running the shared one, which also keeps files of earlier builds. */
async function buildInto(target) {
  fs.mkdirSync(join(ROOT, '.cache'), { recursive: true });
  const built = fs.mkdtempSync(join(ROOT, '.cache', 'pack-'));
  try {
    const env = { ...process.env, BELAY_BUILD_DIR: built };
    await exec(process.execPath, [join(ROOT, 'scripts', 'build.mjs')], { env });
    fs.cpSync(built, target, { recursive: true });
  } finally {
    fs.rmSync(built, { recursive: true, force: true });
  }
}

async function pack(source) {
  // Some versions of npm run `prepare` even with --ignore-scripts.
  const { scripts: _scripts, ...manifest } = readManifest(ROOT);
  await buildInto(join(source, 'dist'));
  fs.writeFileSync(join(source, 'package.json'), JSON.stringify(manifest));
  for (const path of ['.gitignore', ...manifest.files.filter((entry) => !entry.startsWith('dist'))]) {
    fs.cpSync(join(ROOT, path), join(source, path), { recursive: true });
  }
  const env = { PATH: process.env.PATH, HOME: scratch };
  const { stdout } = await exec('npm', ['pack', '--offline', '--no-update-notifier'], { cwd: source, env });
  return join(source, stdout.trim());
}

async function install() {
  const dir = fs.mkdtempSync(join(scratch, 'project-'));
  const installed = join(dir, 'node_modules', 'belay-harness');
  fs.mkdirSync(installed, { recursive: true });
  await exec('tar', ['-xzf', tarball, '-C', installed, '--strip-components=1']);
  const manifest = readManifest(installed);
  for (const name of Object.keys(manifest.dependencies)) {
    const link = join(dir, 'node_modules', name);
    fs.mkdirSync(dirname(link), { recursive: true });
    fs.symlinkSync(join(ROOT, 'node_modules', name), link);
  }
  const run = (file, args) =>
    exec(file, args, { cwd: dir, env: { PATH: process.env.PATH, BELAY_PORT: '0' } });
  return {
    dir,
    installed,
    manifest,
    run,
    belay: (...args) => run(join(installed, manifest.bin.belay), args),
  };
}

beforeAll(async () => {
  // Outside the checkout, whose node_modules would supply whatever the package forgot.
  scratch = fs.mkdtempSync(join(tmpdir(), 'belay-install-'));
  tarball = await pack(join(scratch, 'source'));
}, 180_000);

afterAll(() => fs.rmSync(scratch, { recursive: true, force: true }));

describe('the packed package', () => {
  it('makes a project in an empty folder, and runs it with no key', async () => {
    const { text } = examplesIn('README.md').find(({ heading }) => heading === 'Your own agent');
    const [add, ...commands] = text.trim().split('\n');
    const [init, run] = commands.map((line) => line.replace('npx belay ', '').split(' '));
    expect(add).toContain(`npm install <clone>/${basename(tarball)} `);
    const { belay } = await install();
    await belay(...init);
    const { stdout, stderr } = await belay(...run);
    expect(stdout).toMatch(/stand-in[^]*tool_result +current_time ok[^]*\ncompleted /);
    expect(stderr).toBe('');
  });

  it('can be imported, and ships its types', async () => {
    const { run, installed, manifest } = await install();
    const script = "console.log(Object.keys(await import('belay-harness')).join(' '))";
    const { stdout } = await run(process.execPath, ['--input-type=module', '-e', script]);
    expect(stdout.trim().split(' ')).toEqual(expect.arrayContaining(['BelayClient', 'defineTool', 'z']));
    expect(fs.readFileSync(join(installed, manifest.exports['.'].types), 'utf8')).toContain('BelayClient');
  });

  it.each([
    ['a dependency', 'commander', /commander/],
    ['a file', 'belay-harness/dist/store-worker.js', /store-worker/],
  ])('finds %s nowhere else once it is taken away', async (_what, path, complaint) => {
    const { dir, belay } = await install();
    await belay('init');
    fs.unlinkSync(join(dir, 'node_modules', path));
    await expect(belay('run', 'assistant', 'hello')).rejects.toThrow(complaint);
  });
});
