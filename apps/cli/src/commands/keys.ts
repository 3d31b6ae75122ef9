import type { Command } from 'commander';
import { keyGrant, type KeyInfo } from '@belay/contracts';
import type { NewKey } from '@belay/sdk';
import { addCommand, checked, type JsonOption } from '../command.ts';
import { withLedger } from '../connection.ts';
import { print, printJson, printNote } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { printTable } from '../terminal/table.ts';
import { noteUnknownNames } from '../unknown-names.ts';
import { formatTime } from '../views/format.ts';

interface CreateOptions extends JsonOption {
  readonly scope: string[];
  readonly definition?: string;
}

export function addKeys(program: Command): void {
  const keys = addCommand(program, 'keys', 'list, create and revoke API keys').action(list);
  addCommand(keys, 'list', 'list keys, revoked ones too (the default)').action(list);
  addCommand(keys, 'create', 'make a key, and print it once')
    .argument('<name>', 'who or what will use it, as the log will say')
    .requiredOption('--scope <scope>', 'such as runs:read; repeat it, or separate with commas', collectScopes)
    .option('--definition <name>', "tie the key to this definition's runs and approvals")
    .action(create);
  addCommand(keys, 'revoke', 'stop a key from working').argument('<keyId>').action(revoke);
}

function collectScopes(given: string, earlier: string[] | undefined): string[] {
  return [...(earlier ?? []), ...given.split(',').map((scope) => scope.trim())];
}

async function list({ json }: JsonOption): Promise<void> {
  const keys = await withLedger(({ client }) => client.listKeys());
  if (json) return printJson({ keys });
  printTable(['KEY', 'NAME', 'DEFINITION', 'CREATED', 'REVOKED', 'SCOPES'], keys.map(rowOf), 'No keys.');
}

function rowOf({ keyId, name, definition = '-', createdAt, revokedAt, scopes }: KeyInfo): string[] {
  return [keyId, name, definition, formatTime(createdAt), formatTime(revokedAt ?? '-'), scopes.join(' ')];
}

async function create(name: string, { scope, definition, json }: CreateOptions): Promise<void> {
  const grant = checked('key', keyGrant, { name, scopes: scope, definition });
  await withLedger(async ({ client }) => {
    printKey(await client.createKey(grant), json);
    await noteUnknownNames(client, { definition });
  });
}

function printKey(created: NewKey, json = false): void {
  if (json) return printJson(created);
  // The key stands alone on stdout, for a script to capture.
  printNote(safeLine(`Created ${created.keyId} for ${created.name}. The key is shown only this once:`));
  print(safeLine(created.key));
}

async function revoke(keyId: string, { json }: JsonOption): Promise<void> {
  const revoked = await withLedger(({ client }) => client.revokeKey(keyId));
  if (json) return printJson(revoked);
  print(safeLine(`The key ${keyId} of ${revoked.name} is revoked.`));
}
