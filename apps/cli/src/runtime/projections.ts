import { messageOf } from '@belay/contracts';
import { ProjectionFolder } from '@belay/definitions';
import type { Ledger } from '@belay/ledger';
import { secretPaths } from './secret-paths.ts';
import type { Surroundings } from './services.ts';

/** Gives a ledger the folder's projections. The result loads them again. */
export function hostProjections(
  { views }: Ledger,
  { settings, platform, teardown }: Surroundings,
): () => void {
  const { logger } = platform;
  const folder = new ProjectionFolder(settings.definitionsDir, { secrets: secretPaths(settings), logger });
  teardown.add(() => folder.close());
  const load = (): Promise<void> =>
    folder.load((found) => {
      views.define(found);
      for (const [projection, error] of found.failed) logger.error({ projection }, error);
    });
  views.defineWith(load);
  return () => {
    load().catch((error: unknown) =>
      logger.error({}, `The projections were not loaded again: ${messageOf(error)}`),
    );
  };
}
