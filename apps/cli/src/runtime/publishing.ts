import { existsSync } from 'node:fs';
import { messageOf, UserError, type Bundle, type Environment, type Logger } from '@belay/contracts';
import { formatProblem, loadFolder, loadProjections, watchFolder } from '@belay/definitions';
import type { Ledger } from '@belay/ledger';

export interface Publishing {
  readonly dir: string;
  readonly environment: Environment;
  readonly logger: Logger;
  /** For a cluster: an old replica's folder must not roll policy back. */
  readonly ifNew: boolean;
}

const ACTOR = { name: 'definitions folder' };

/** Undefined where there is no folder and `required` is off: such a server gets its definitions by `belay publish`. */
export async function readFolder(
  { dir, environment, logger }: Publishing,
  required: boolean,
): Promise<Bundle | undefined> {
  if (!required && !existsSync(dir)) {
    logger.warn({ dir }, 'There is no definitions folder, so nothing was published; `belay init` makes one.');
    return undefined;
  }
  const { bundle, problems, pin } = await loadFolder(dir, { environment });
  // Before publishing: tools that were not pinned would be asked for again at the next start.
  await pin?.();
  if (bundle) return bundle;
  const errors = problems.filter(({ severity }) => severity === 'error').map(formatProblem);
  const more = errors.length > 1 ? ` (\`belay check\` lists ${errors.length - 1} more)` : '';
  throw new UserError(`${errors[0]}${more}`);
}

export async function publish(ledger: Ledger, bundle: Bundle, { logger, ifNew }: Publishing): Promise<void> {
  const { definitions } = await ledger.definitions.publish({ bundle, actor: ACTOR, ifNew });
  for (const { name, version } of definitions.filter(({ changed }) => changed)) {
    logger.info({ definition: name, definitionVersion: version }, `Published version ${version} of ${name}.`);
  }
  // An old replica's folder lacks whatever is newer than it.
  if (ifNew) return;
  const kept = definitions.map(({ name }) => name);
  for (const name of await ledger.definitions.retireOthers(kept, ACTOR.name)) {
    logger.info({ definition: name }, `Retired ${name}, which is no longer in the folder.`);
  }
}

export interface Republisher {
  /** Changes from before this call are published now. */
  start(ledger: Ledger): void;
  stop(): Promise<void>;
}

/**
 * Publishes each change, one at a time. A broken edit leaves the last good version serving.
 * Call it before the folder is first read, or an edit made while the server starts would be missed.
 */
export function publishOnChange(publishing: Publishing): Republisher {
  let target: Ledger | undefined;
  let last = Promise.resolve();
  let waiting = false;
  const republish = async (ledger: Ledger): Promise<void> => {
    waiting = false;
    try {
      const bundle = await readFolder(publishing, true);
      if (bundle) await publish(ledger, bundle, publishing);
      ledger.views.define(await loadProjections(publishing.dir));
    } catch (error) {
      publishing.logger.error({}, `The changed definitions were not published: ${messageOf(error)}`);
    }
  };
  const watcher = watchFolder(publishing.dir, () => {
    const ledger = target;
    if (ledger && !waiting) last = last.then(() => republish(ledger));
    waiting = true;
  });
  return {
    start(ledger): void {
      target = ledger;
      if (waiting) last = republish(ledger);
    },
    stop(): Promise<void> {
      watcher.close();
      return last;
    },
  };
}
