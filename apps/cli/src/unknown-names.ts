// A key may be made before its definition is published, so a name that resembles no other is accepted, and only noted.
import { BelayError, type BelayClient } from '@belay/sdk';
import { printNote } from './terminal/output.ts';

/** Call it once the key is made: it neither delays that nor makes it look failed. */
export async function noteUnknownDefinition(client: BelayClient, definition: string): Promise<void> {
  try {
    if ((await client.listDefinitions()).some(({ name }) => name === definition)) return;
    printNote(`Warning: no definition named "${definition}" is published.`);
  } catch (error) {
    if (!(error instanceof BelayError)) throw error;
  }
}
