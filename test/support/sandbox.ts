// Bubblewrap for tests. Whether it works is tried here, apart from Belay, so that a fault in Belay cannot cause a skip.
import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { describe, it, type TestContext } from 'vitest';
import { findOrInstall, run, unpackDebianPackage } from '../../scripts/programs.mjs';

async function findBubblewrap(): Promise<string> {
  if (process.platform !== 'linux') throw new Error('bubblewrap runs only on Linux');
  const apt = (folder: string) => unpackDebianPackage('bubblewrap', 'bwrap', folder);
  const bwrap = await findOrInstall('bwrap', { apt }, 'put it on PATH');
  const isolation = ['--unshare-all', '--unshare-user', '--disable-userns'];
  await run(bwrap, [...isolation, '--ro-bind', '/', '/', '--proc', '/proc', '--dev', '/dev', 'true']);
  return bwrap;
}

/** A sandbox shows the running Node without the folder that it is in. */
function tryNodeAlone(bwrap: string) {
  const shown = ['/usr', '/lib', '/lib64', '/etc'].flatMap((path) => ['--ro-bind-try', path, path]);
  return run(bwrap, [
    '--unshare-user',
    ...shown,
    '--ro-bind',
    process.execPath,
    '/node',
    '/node',
    '--version',
  ]);
}

const found = await findBubblewrap().catch((error: Error) => error);
const nodeAlone = typeof found === 'string' && (await tryNodeAlone(found).catch((error: Error) => error));

/** BELAY_TEST_SANDBOX=required forbids a skip. */
function skipFor({ task, skip }: TestContext, lack: string, cause: Error): void {
  const reason = `${lack}: ${cause.message.trim().split('\n').at(-1)}`;
  if (process.env.BELAY_TEST_SANDBOX === 'required') throw new Error(reason);
  process.stderr.write(`Skipped "${task.suite?.name} ${task.name}": ${reason}\n`);
  skip(reason);
}

/** A suite that needs the sandbox; `define` gets a PATH with bwrap on it. */
export function describeWithSandbox(title: string, define: (path: string) => void): void {
  describe(title, () => {
    if (typeof found === 'string') return define(`${process.env.PATH}${delimiter}${dirname(found)}`);
    it('needs a sandbox', (context) => skipFor(context, 'there is no sandbox here', found));
  });
}

/** Skips a test that runs Node in the sandbox, if this Node keeps libraries beside itself, as conda-forge's does. */
export function needNodeInSandbox(context: TestContext): void {
  if (nodeAlone instanceof Error) skipFor(context, 'this Node cannot start in a sandbox', nodeAlone);
}

/** Whether a process whose command line holds `word` is running. */
export function isRunning(word: string): boolean {
  return readdirSync('/proc').some((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(word);
    } catch {
      return false;
    }
  });
}
