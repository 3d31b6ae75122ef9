// A halt or a key may come before what it names is published, so a misspelt name is accepted, and only noted.
import { suggest, type HaltTarget } from '@belay/contracts';
import { BelayError, type BelayClient } from '@belay/sdk';
import { printNote } from './terminal/output.ts';
import { safeLine } from './terminal/safe-text.ts';

/** Call it once the change is made: it neither delays that change nor makes it look failed. */
export async function noteUnknownNames(client: BelayClient, target: HaltTarget): Promise<void> {
  if (target.definition === undefined && target.tool === undefined) return;
  try {
    const note = await findUnknown(client, target);
    if (note !== undefined) printNote(safeLine(`Warning: ${note}`));
  } catch (error) {
    if (!(error instanceof BelayError)) throw error;
  }
}

async function findUnknown(client: BelayClient, target: HaltTarget): Promise<string | undefined> {
  const { definition, tool } = target;
  const names = (await client.listDefinitions()).map(({ name }) => name);
  if (definition !== undefined && !names.includes(definition)) {
    return withHint(`no definition named "${definition}" is published.`, definition, names);
  }
  if (tool === undefined) return undefined;

  const tools = new Set<string>();
  for (const name of definition === undefined ? names : [definition]) {
    for (const spec of (await client.readDefinition(name)).definition.tools) tools.add(spec.name);
    if (tools.has(tool)) return undefined;
  }
  const owner = definition === undefined ? 'no published definition has a' : `${definition} has no`;
  return withHint(`${owner} tool named "${tool}".`, tool, tools);
}

function withHint(sentence: string, written: string, known: Iterable<string>): string {
  const hint = suggest(written, known);
  return hint === undefined ? sentence : `${sentence} ${hint}`;
}
