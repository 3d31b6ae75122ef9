import type { Bundle, Definition, FolderProblem, RefusedEdit } from '@belay/contracts';
import type { Catalog } from './catalog.ts';

/**
 * What is wrong with the folder that this process watches. It is kept only in memory, since only an embedded server
 * watches, and none starts on a folder that has errors.
 */
export class RefusedEdits {
  readonly #catalog: Catalog;
  #problems: FolderProblem[] = [];
  #held: readonly string[] = [];

  constructor(catalog: Catalog) {
    this.#catalog = catalog;
  }

  /** `held` names the agents that were left as they are. No problems means that the folder is sound again. */
  note(problems: FolderProblem[], held: readonly string[]): void {
    this.#problems = problems;
    this.#held = held;
  }

  async read(): Promise<RefusedEdit | null> {
    const problems = this.#problems;
    if (problems.length === 0) return null;
    const serving = await this.#catalog.describe(this.#held.toSorted());
    return { problems, definitions: serving.map(({ name, version }) => ({ name, version })) };
  }

  /**
   * `sound` without the parents and children of the `held` agents, however distant. A parent is checked against its
   * child, so an edit to one alone could put into service the very pair that the checks refused.
   */
  async withoutRelatives(sound: Bundle, held: readonly string[]): Promise<Bundle> {
    const family = new Set(held);
    for (const name of family) {
      const live = await this.#catalog.latest(name);
      for (const child of live ? childrenOf(live.definition) : []) family.add(child);
      for (const parent of sound.definitions) if (childrenOf(parent).includes(name)) family.add(parent.name);
    }
    return { ...sound, definitions: sound.definitions.filter(({ name }) => !family.has(name)) };
  }
}

function childrenOf({ tools }: Definition): string[] {
  return tools.flatMap(({ connection }) => (connection.kind === 'agent' ? connection.definition : []));
}
