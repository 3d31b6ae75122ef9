import type { Definition, DefinitionVersion } from '@belay/contracts';
import { liveBefore } from '@belay/core';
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
  const versions = await catalog.versionsSeen(name);
  const { switched } = versions;
  // A trigger that came with a promotion or a rollback owes nothing for the time before that.
  const cameWithSwitch = switched && !keeps((await catalog.version(name, switched.from)).definition);
  const since = cameWithSwitch ? Math.max(floor, Date.parse(switched.at)) : floor;
  let oldest = latest;
  for (let back = 0; back < MOST_VERSIONS_BACK && Date.parse(oldest.publishedAt) > since; back++) {
    const version = liveBefore(versions, oldest.version);
    const earlier = version === undefined ? undefined : await catalog.version(name, version);
    if (earlier === undefined || !keeps(earlier.definition)) break;
    oldest = earlier;
  }
  return Math.max(since, Date.parse(oldest.publishedAt));
}
