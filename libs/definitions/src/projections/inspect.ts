import { FoldError, messageOf } from '@belay/contracts';
import { CODE_FILE } from '../files/layout.ts';
import { listFiles } from '../files/list-files.ts';
import type { Report } from '../report.ts';
import { realPathOf } from './confinement.ts';
import { HostProcess, type HostOptions } from './host-process.ts';
import { readResult, type FoundProjection } from './protocol.ts';

export interface Inspection {
  readonly files: readonly string[];
  /** Those that have no mistake. */
  readonly projections: readonly FoundProjection[];
}

/** Imports the folder's projections in a process of their own, and again without each file that hangs or ends it. */
export async function inspectProjections(
  dir: string,
  report: Report,
  options: HostOptions,
  signal?: AbortSignal,
): Promise<Inspection> {
  const files = ((await listFiles(dir, 'projections', report)) ?? []).filter((name) => CODE_FILE.test(name));
  const left = [...files];
  while (left.length > 0) {
    if (signal?.aborted) break;
    try {
      return { files, projections: await read(realPathOf(dir), left, report, options, signal) };
    } catch (error) {
      const index = error instanceof FoldError ? error.index : undefined;
      // A failure before the first file would meet every other.
      for (const file of index === undefined ? left.splice(0) : left.splice(index, 1))
        report.file(file).error(`The file cannot be imported: ${messageOf(error)}`);
    }
  }
  return { files, projections: [] };
}

async function read(
  dir: string,
  files: readonly string[],
  report: Report,
  options: HostOptions,
  signal: AbortSignal | undefined,
): Promise<FoundProjection[]> {
  const host = new HostProcess(dir, options);
  const stop = (): void => void host.stop();
  signal?.addEventListener('abort', stop);
  try {
    const { projections, problems } = await host.ask({ type: 'read', dir, files }, readResult);
    for (const { severity, ...problem } of problems) report.add(severity, () => problem);
    return projections;
  } finally {
    signal?.removeEventListener('abort', stop);
    await host.stop();
  }
}
