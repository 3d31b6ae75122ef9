// Bubblewrap for tests. Whether it works is tried here, apart from Belay, so that a fault in Belay cannot cause a skip.
import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { describe, it } from 'vitest';
import { findOrInstall, run, unpackDebianPackage } from '../../scripts/programs.mjs';

async function findBubblewrap(): Promise<string> {
  if (process.platform !== 'linux') throw new Error('bubblewrap runs only on Linux');
  const apt = (folder: string) => unpackDebianPackage('bubblewrap', 'bwrap', folder);
  const bwrap = await findOrInstall('bwrap', { apt }, 'put it on PATH');
  const isolation = ['--unshare-all', '--unshare-user', '--disable-userns'];
  await run(bwrap, [...isolation, '--ro-bind', '/', '/', '--proc', '/proc', '--dev', '/dev', 'true']);
  return bwrap;
}

const found = await findBubblewrap().catch((error: Error) => error);

/** A suite that needs the sandbox; `define` gets a PATH with bwrap on it. BELAY_TEST_SANDBOX=required forbids a skip. */
export function describeWithSandbox(title: string, define: (path: string) => void): void {
  describe(title, () => {
    if (typeof found === 'string') return define(`${process.env.PATH}${delimiter}${dirname(found)}`);
    it('needs a sandbox', (context) => {
      const reason = `there is no sandbox here: ${found.message.trim().split('\n').at(-1)}`;
      if (process.env.BELAY_TEST_SANDBOX === 'required') throw new Error(reason);
      process.stderr.write(`Skipped "${title}": ${reason}\n`);
      context.skip(reason);
    });
  });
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
