// `<server>.*` in a list of tools. The checks and the compiler must agree on this.
import type { Offer } from './offer.ts';

/** By name. Undefined for a server whose tools are not known, which has been reported. */
export type Servers = ReadonlyMap<string, Offer | undefined>;

/** Undefined unless `name` is the wildcard of a server whose tools are known. */
export function offerBehind(name: string | undefined, servers: Servers): Offer | undefined {
  return name?.endsWith('.*') ? servers.get(name.slice(0, -'.*'.length)) : undefined;
}

/** The tools that one entry of the list `all` stands for. A wildcard yields to an entry that names a tool. */
export function namesCovered(name: string, all: readonly string[], servers: Servers): string[] {
  const offer = offerBehind(name, servers);
  return offer ? [...offer.tools.keys()].filter((tool) => !all.includes(tool)) : [name];
}

export function expandWildcards(names: readonly string[], servers: Servers): string[] {
  return names.flatMap((name) => namesCovered(name, names, servers));
}
