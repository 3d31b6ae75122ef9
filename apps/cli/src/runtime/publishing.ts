import { existsSync } from 'node:fs';
import {
  messageOf,
  named,
  UserError,
  type Bundle,
  type Environment,
  type FolderProblem,
  type Logger,
} from '@belay/contracts';
import { agentsIn, partHashes, type PartHashes } from '@belay/core';
import {
  formatProblem,
  loadFolder,
  loadSoundPart,
  watchFolder,
  WHOLE_FOLDER,
  type LoadResult,
  type Problem,
} from '@belay/definitions';
import type { Ledger } from '@belay/ledger';
import { readLastFolder, writeLastFolder } from './last-folder.ts';
import type { Settings } from './settings.ts';

export type ReadFolder = LoadResult & { readonly bundle: Bundle };

/** Publishes the definitions folder at a start and, once it is watched, at each edit. */
export class FolderPublisher {
  readonly #settings: Settings;
  readonly #environment: Environment;
  readonly #logger: Logger;
  /** What the folder held when this process last published it. */
  #before: PartHashes | undefined;
  #follower: Ledger | undefined;
  #onEdit: (() => void) | undefined;
  #editWaits = false;
  #lastEdit = Promise.resolve();

  constructor(settings: Settings, environment: Environment, logger: Logger) {
    this.#settings = settings;
    this.#environment = environment;
    this.#logger = logger;
  }

  /** Undefined where there is no folder: such a server gets its definitions by `belay publish`. */
  async readIfThere(): Promise<ReadFolder | undefined> {
    const dir = this.#settings.definitionsDir;
    if (existsSync(dir)) return this.read();
    const warning = 'There is no definitions folder, so nothing was published; `belay init` makes one.';
    this.#logger.warn({ dir }, warning);
    return undefined;
  }

  async read(): Promise<ReadFolder> {
    const loaded = await loadFolder(this.#settings.definitionsDir, { environment: this.#environment });
    const { bundle, problems } = loaded;
    if (bundle) return { ...loaded, bundle };
    throw new UserError(summaryOf(problems.filter(({ severity }) => severity === 'error')));
  }

  /**
   * Gives a sentence for each part of the folder that was held back. What is not the `whole` folder removes nothing,
   * since a part that it lacks may stand in a broken file, or be needed by an agent that was left as it is.
   */
  async publish(
    ledger: Ledger,
    { bundle, pin, notTakenIn = [] }: ReadFolder,
    whole = true,
  ): Promise<string[]> {
    // Before publishing: tools that were not pinned would be asked for again at the next start.
    await pin?.();
    const parts = partHashes(bundle);
    const isCovered = (part: string): boolean => whole || Object.hasOwn(parts, part);
    const before = this.#before ?? readLastFolder(this.#settings);
    const past = {
      before: before && Object.fromEntries(Object.entries(before).filter(([part]) => isCovered(part))),
      watched: this.#before !== undefined,
    };
    const { published, retired, heldBack } = await ledger.definitions.publishFolder(bundle, past);
    const kept = whole ? undefined : before;
    this.#before = { ...kept, ...parts };
    writeLastFolder(this.#settings, bundle, kept);

    const logger = this.#logger;
    for (const { name, version } of published)
      logger.info(
        { definition: name, definitionVersion: version },
        `Published version ${version} of ${name}.`,
      );
    for (const name of retired)
      logger.info({ definition: name }, `Retired ${name}, which is no longer in the folder.`);
    const warnings = heldBack
      .filter(isCovered)
      .map(
        (part) =>
          `Held back the ${part}: the folder would undo a later change. To do that on purpose, run \`belay publish\`.`,
      );
    warnings.push(...notTakenIn);
    for (const warning of warnings) logger.warn({}, warning);
    return warnings;
  }

  /** Waits for a projection to catch up, so a start does not wait for this. */
  async warnOfLeftOvers(ledger: Ledger, bundle: Bundle): Promise<void> {
    for (const name of await ledger.definitions.leftOver(bundle).catch(() => [])) {
      const warning = `Kept ${name}, which this folder lacks. To retire it on purpose, run \`belay retire ${name}\`.`;
      this.#logger.warn({ definition: name }, warning);
    }
  }

  /**
   * Call it before the folder is first read, or an edit made while the server starts would be missed.
   * Gives the function that stops watching.
   */
  watch(): () => Promise<void> {
    const watcher = watchFolder(this.#settings.definitionsDir, () => {
      const ledger = this.#follower;
      if (ledger && !this.#editWaits) this.#lastEdit = this.#lastEdit.then(() => this.#publishEdit(ledger));
      this.#editWaits = true;
    });
    return () => {
      watcher.close();
      return this.#lastEdit;
    };
  }

  /** Publishes each edit since `watch`, one at a time. The agents that an error touches keep their versions. */
  follow(ledger: Ledger, onEdit?: () => void): void {
    this.#onEdit = onEdit;
    this.#follower = ledger;
    if (this.#editWaits) this.#lastEdit = this.#publishEdit(ledger);
  }

  async #publishEdit(ledger: Ledger): Promise<void> {
    this.#editWaits = false;
    this.#onEdit?.();
    const { refusedEdits } = ledger;
    const lackedBy = (bundle?: Bundle): string[] =>
      agentsIn(this.#before ?? {}).filter((name) => !named(bundle?.definitions ?? [], name));
    try {
      const { errors, sound } = await loadSoundPart(this.#settings.definitionsDir, {
        environment: this.#environment,
      });
      const whole = errors.length === 0;
      let bundle = sound?.bundle;
      if (bundle && !whole) bundle = await refusedEdits.withoutRelatives(bundle, lackedBy(bundle));
      if (sound && bundle) await this.publish(ledger, { ...sound, bundle }, whole);
      refusedEdits.note(errors.map(asFolderProblem), lackedBy(bundle));
      if (!whole) this.#logger.error({}, `Some changed definitions were not published: ${summaryOf(errors)}`);
    } catch (error) {
      const message = messageOf(error);
      refusedEdits.note([{ file: WHOLE_FOLDER, line: 1, column: 1, message }], lackedBy());
      this.#logger.error({}, `The changed definitions were not published: ${message}`);
    }
  }
}

function summaryOf(errors: readonly Problem[]): string {
  const more = errors.length > 1 ? ` (\`belay check\` lists ${errors.length - 1} more)` : '';
  return `${errors.map(formatProblem)[0]}${more}`;
}

function asFolderProblem({ file, line, column, field, message, fix }: Problem): FolderProblem {
  return { file, line, column, message: [field && `${field}:`, message, fix].filter(Boolean).join(' ') };
}
