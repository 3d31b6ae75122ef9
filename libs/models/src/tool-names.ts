// Providers allow fewer tool names than Belay does, so the others travel under an alias.
import { sha256, type ToolOffer } from '@belay/contracts';

const LEGAL_NAME = /^[A-Za-z0-9_-]{1,64}$/;
const SUFFIX_LENGTH = 8;
const STEM_LENGTH = 64 - 1 - SUFFIX_LENGTH;

export interface ToolNames {
  /** Also for a name that is not on offer: the history holds calls that a model made up. */
  onWire(name: string): string;
  /** A name that is no alias comes back as it is. */
  real(wireName: string): string;
}

const known = new WeakMap<readonly ToolOffer[], ToolNames>();

export function toolNames(tools: readonly ToolOffer[]): ToolNames {
  const names = known.get(tools) ?? assignNames(tools.map((tool) => tool.name));
  known.set(tools, names);
  return names;
}

function assignNames(names: readonly string[]): ToolNames {
  const realNames = new Map(names.filter((name) => LEGAL_NAME.test(name)).map((name) => [name, name]));
  const aliases = new Map<string, string>();
  for (const name of names.filter((candidate) => !LEGAL_NAME.test(candidate)).toSorted()) {
    const alias = freeAlias(name, realNames);
    aliases.set(name, alias);
    realNames.set(alias, name);
  }
  return {
    onWire: (name) => (LEGAL_NAME.test(name) ? name : (aliases.get(name) ?? freeAlias(name, realNames))),
    real: (wireName) => realNames.get(wireName) ?? wireName,
  };
}

/** Made from the name alone unless that is taken, so it stays the same when other tools come and go. */
function freeAlias(name: string, taken: ReadonlyMap<string, string>): string {
  const stem = name.replace(/[^A-Za-z0-9_-]/g, '_').slice(0, STEM_LENGTH);
  for (let round = 0; round <= taken.size; round++) {
    const alias = `${stem}_${sha256(`${round}:${name}`).slice(0, SUFFIX_LENGTH)}`;
    if (!taken.has(alias)) return alias;
  }
  throw new Error(`No alias is free for the tool ${name}.`);
}
