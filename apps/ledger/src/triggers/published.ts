import type { Definition, DefinitionVersion } from '@belay/contracts';
import type { Catalog } from '../definitions/catalog.ts';

const MOST_VERSIONS_BACK = 64;

/** When a trigger was published, or `floor` if that is later. A version that `keeps` it as it was does not count. */
export async function publishedSince(
  catalog: Catalog,
  latest: DefinitionVersion,
  floor: number,
  keeps: (earlier: Definition) => boolean,
): Promise<number> {
  const { name } = latest.definition;
  const first = Math.max(await catalog.liveFrom(name), latest.version - MOST_VERSIONS_BACK);
  let oldest = latest;
  while (oldest.version > first && Date.parse(oldest.publishedAt) > floor) {
    const earlier = await catalog.version(name, oldest.version - 1);
    if (!keeps(earlier.definition)) break;
    oldest = earlier;
  }
  return Math.max(floor, Date.parse(oldest.publishedAt));
}
