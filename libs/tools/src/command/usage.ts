// Measures what a command uses, from outside it. This needs no privilege, and holds for root too.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { lstat, opendir } from 'node:fs/promises';
import { join } from 'node:path';

/** Even an empty file takes an entry on the disk, and time to count. */
const LEAST_FILE_BYTES = 4096;
const BLOCK_BYTES = 512;

/** One process: its folder in a `/proc`, and the text of its `status` there. */
export interface Process {
  readonly folder: string;
  readonly status: string;
}

/** Up to `most` processes of the sandbox whose first process is `pid`, apart from that one. */
export function processesInSandbox(pid: number, most: number): Process[] {
  const proc = `/proc/${pid}/root/proc`;
  // Until the sandbox is set up, this path leads to the host's processes.
  if (unlessGone(() => statSync(proc).dev === statSync('/proc').dev) !== false) return [];
  const pids = pidsIn(proc).filter((it) => it !== '1');
  return pids.slice(0, most).map((it) => processAt(join(proc, it)));
}

/** The processes in the session that `pid` leads. None on a system without `/proc`. */
export function processesInSession(pid: number): Process[] {
  return pidsIn('/proc')
    .map((it) => processAt(join('/proc', it)))
    .filter(({ status }) => sumOf(status, 'NSsid') === pid);
}

export function threadsOf(processes: readonly Process[]): number {
  return processes.reduce((sum, { status }) => sum + sumOf(status, 'Threads'), 0);
}

/** Counts memory that is in use, not address space, of which Node and others reserve far more. */
export function holdsMoreThan(processes: readonly Process[], bytes: number): boolean {
  const resident = ({ status }: Process): number => sumOf(status, 'RssAnon', 'RssShmem', 'VmSwap');
  // After a fork, each process counts the pages that they share. Dividing those among them is slow, so it comes second.
  const share = (process: Process): number => {
    const rollup = unlessGone(() => readFileSync(join(process.folder, 'smaps_rollup'), 'utf8'));
    if (rollup?.includes('Pss_Anon')) return sumOf(rollup, 'Pss_Anon', 'Pss_Shmem', 'SwapPss');
    return resident(processAt(process.folder));
  };
  return [resident, share].every((kib) => processes.reduce((sum, it) => sum + kib(it), 0) * 1024 > bytes);
}

/** The disk space under `paths`, following no link. It stops counting once past `most`. */
export async function diskUse(paths: readonly string[], most: number): Promise<number> {
  const linked = new Set<number>();
  const folders: string[] = [];
  let bytes = 0;
  const count = async (path: string): Promise<void> => {
    const found = await lstat(path).catch(() => undefined);
    if (found === undefined) return;
    bytes += Math.max(LEAST_FILE_BYTES, linked.has(found.ino) ? 0 : found.blocks * BLOCK_BYTES);
    if (found.isDirectory()) folders.push(path);
    else if (found.nlink > 1) linked.add(found.ino);
  };
  for (const path of paths) await count(path);
  for (let folder = folders.pop(); folder !== undefined; folder = folders.pop()) {
    try {
      for await (const { name } of await opendir(folder)) {
        await count(join(folder, name));
        if (bytes > most) return bytes;
      }
    } catch {
      // The command has removed the folder, or closed it to its owner.
    }
  }
  return bytes;
}

function pidsIn(proc: string): string[] {
  return unlessGone(() => readdirSync(proc))?.filter((name) => /^\d+$/.test(name)) ?? [];
}

function processAt(folder: string): Process {
  return { folder, status: unlessGone(() => readFileSync(join(folder, 'status'), 'utf8')) ?? '' };
}

function sumOf(text: string, ...fields: string[]): number {
  const valueOf = (field: string): number =>
    Number(new RegExp(`\\n${field}:\\s+(\\d+)`).exec(text)?.[1] ?? 0);
  return fields.reduce((sum, field) => sum + valueOf(field), 0);
}

/** A process may end between any two reads. */
function unlessGone<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
