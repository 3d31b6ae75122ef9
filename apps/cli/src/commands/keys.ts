import type { Command } from 'commander';
import { keyRequest, UserError, type KeyDetails, type KeyInfo } from '@belay/contracts';
import type { NewKey } from '@belay/sdk';
import { addCommand, checked, type JsonOption } from '../command.ts';
import { withLedger, withLedgerOnAnyStore } from '../connection.ts';
import { print, printJson, printNote } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { printTable } from '../terminal/table.ts';
import { noteUnknownDefinition } from '../unknown-names.ts';
import { formatTime } from '../views/format.ts';

interface CreateOptions extends JsonOption {
  readonly scope?: string[];
  readonly role?: string[];
  readonly definition?: string;
  readonly force?: boolean;
}

export function addKeys(program: Command): void {
  const keys = addCommand(program, 'keys', 'list, create, rotate and revoke API keys').action(list);
  addCommand(keys, 'list', 'list API keys, revoked ones too (the default)').action(list);
  addCommand(keys, 'create', 'make an API key, and print it once')
    .argument('<name>', 'who or what will use it, as the log will say')
    .option('--role <role>', 'a role from belay.yaml; repeat it for more', collectRoles)
    .option('--scope <scope>', 'such as runs:read; repeat it, or separate with commas', collectScopes)
    .option('--definition <name>', "confine it to this definition's runs and approvals")
    .option('--force', 'accept a name that looks like a misspelling of a published one')
    .action(create);
  addCommand(keys, 'rotate', 'give an API key a new secret, and print it once; its runs and threads stay')
    .argument('<keyId>')
    .action(rotate);
  addCommand(keys, 'revoke', 'stop an API key from working, and cancel its unfinished runs')
    .argument('<keyId>')
    .option('--dry-run', 'only say which runs it would cancel')
    .action(revoke);
}

function collectScopes(given: string, earlier: string[] | undefined): string[] {
  return [...(earlier ?? []), ...given.split(',').map((scope) => scope.trim())];
}

function collectRoles(given: string, earlier: string[] = []): string[] {
  return [...earlier, given];
}

async function list({ json }: JsonOption): Promise<void> {
  const keys = await withLedger(({ client }) => client.listKeys());
  if (json) return printJson({ keys });
  printTable(
    ['KEY', 'NAME', 'DEFINITION', 'CREATED', 'LAST USED', 'REVOKED', 'ROLES', 'SCOPES'],
    keys.map(rowOf),
    'No keys.',
  );
}

function rowOf(key: KeyInfo): string[] {
  const { keyId, name, definition = '-', createdAt, lastUsedAt, revokedAt, roles, scopes } = key;
  const times = [createdAt, lastUsedAt, revokedAt].map((at) => formatTime(at ?? '-'));
  return [keyId, name, definition, ...times, roles?.join(', ') ?? '-', scopes.join(' ')];
}

async function create(name: string, { scope, role, definition, force, json }: CreateOptions): Promise<void> {
  if (!scope && !role) throw new UserError('A key needs --scope or --role.');
  const grant = checked('key', keyRequest, { name, scopes: scope, roles: role, definition, force });
  await withLedgerOnAnyStore(async ({ client }) => {
    printKey('Created', await client.createKey(grant), json);
    if (definition !== undefined) await noteUnknownDefinition(client, definition);
  });
}

async function rotate(keyId: string, { json }: JsonOption): Promise<void> {
  printKey('Rotated', await withLedger(({ client }) => client.rotateKey(keyId)), json);
}

function printKey(done: string, issued: NewKey, json = false): void {
  if (json) return printJson(issued);
  // The key stands alone on stdout, for a script to capture.
  printNote(safeLine(`${done} ${issued.keyId} for ${issued.name}. The key is shown only this once:`));
  print(safeLine(issued.key));
}

async function revoke(keyId: string, { json, dryRun }: JsonOption & { dryRun?: boolean }): Promise<void> {
  const key = await withLedger(({ client }) => (dryRun ? client.readKey(keyId) : client.revokeKey(keyId)));
  if (json) return printJson(key);
  const subject = `key ${keyId} of ${key.name}`;
  printOpenRuns(dryRun ? `Revoking the ${subject}` : `The ${subject} is revoked. That`, key);
  if (dryRun && key.openRuns.count > 0)
    printNote('`belay keys rotate` changes the secret and cancels nothing.');
}

function printOpenRuns(cause: string, { openRuns: { count, runs } }: KeyDetails): void {
  print(safeLine(`${cause} cancels ${count} ${count === 1 ? 'run' : 'runs'}.`));
  if (count === 0) return;
  const rows = runs.map(({ runId, definition, status, title }) => [runId, definition, status, title]);
  printTable(['RUN', 'DEFINITION', 'STATUS', 'INTENT'], rows, '');
  if (count > runs.length) print(`And ${count - runs.length} more.`);
}
