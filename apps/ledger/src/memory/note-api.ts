import {
  refuse,
  RefusedError,
  SHARED_MEMORY_KEY,
  shorten,
  type KeptNote,
  type NotePage,
  type RequestOf,
} from '@belay/contracts';
import type { Lookups } from '../projections/lookups.ts';
import type { DefinitionApi } from '../definitions/definition-api.ts';
import type { Memories } from './memories.ts';

/** A page holds the notes of whole keys, and ends at whichever of these it reaches first. */
const PAGE = { keys: 200, notes: 1000 };

interface Dependencies {
  readonly lookups: Lookups;
  readonly definitions: DefinitionApi;
  readonly memories: Memories;
}

/** What people ask of the notes that runs have kept. */
export class NoteApi {
  readonly #deps: Dependencies;

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  async list(request: RequestOf<'list_notes'>): Promise<NotePage> {
    const { definition, key, cursor } = request;
    const { memories, definitions } = this.#deps;
    const page =
      key === undefined
        ? await this.#acrossKeys(request)
        : { notes: await memories.kept(definition, key), nextCursor: null };
    // A misspelt name must not read as an empty memory. A retired definition may still have notes.
    if (page.notes.length === 0 && cursor === undefined)
      await definitions.read({ name: definition, version: 1 });
    return page;
  }

  async delete({
    definition,
    key = SHARED_MEMORY_KEY,
    id,
    actor,
  }: RequestOf<'delete_note'>): Promise<KeptNote> {
    const { memories } = this.#deps;
    const note = (await memories.kept(definition, key)).find((it) => it.id === id);
    if (note === undefined) {
      const place = key === SHARED_MEMORY_KEY ? 'in shared memory' : `under the key ${JSON.stringify(key)}`;
      const missing = `${definition} has no note ${JSON.stringify(shorten(id, 64))} ${place}.`;
      throw new RefusedError(refuse('not_found', missing));
    }
    await memories.delete(definition, key, id, actor.name);
    return note;
  }

  async #acrossKeys({ definition, cursor }: RequestOf<'list_notes'>): Promise<NotePage> {
    const { lookups, memories } = this.#deps;
    const after = cursor === undefined ? SHARED_MEMORY_KEY : Buffer.from(cursor, 'base64url').toString();
    const keys = await lookups.memoryKeys(definition, after, PAGE.keys);
    const notes = cursor === undefined ? await memories.kept(definition, SHARED_MEMORY_KEY) : [];
    for (const [index, key] of keys.entries()) {
      notes.push(...(await memories.kept(definition, key)));
      if (notes.length >= PAGE.notes || index + 1 === PAGE.keys)
        return { notes, nextCursor: Buffer.from(key).toString('base64url') };
    }
    return { notes, nextCursor: null };
  }
}
