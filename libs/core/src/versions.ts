// The published versions of one Definition.
import { hashOf, type Definition, type DefinitionEventBody } from '@belay/contracts';

/** The hash of each version's content, from version 1 on. */
export type VersionsState = readonly string[];

export interface Publish {
  readonly definition: Definition;
  readonly by: string;
  /** Do nothing if this content was ever published, so that an old copy of a folder cannot roll policy back. */
  readonly ifNew: boolean;
}

export function definitionStream(name: string): string {
  return `definition-${name}`;
}

export function evolveVersions(hashes: VersionsState, event: DefinitionEventBody): VersionsState {
  return [...hashes, event.definitionHash];
}

export function decideVersions(
  hashes: VersionsState,
  { definition, by, ifNew }: Publish,
): DefinitionEventBody[] {
  const definitionHash = hashOf(definition);
  if (ifNew ? hashes.includes(definitionHash) : hashes.at(-1) === definitionHash) return [];
  const version = hashes.length + 1;
  return [
    { type: 'definition_published', name: definition.name, version, definitionHash, by, content: definition },
  ];
}
