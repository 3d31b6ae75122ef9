import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { parseKeyring } from '@belay/evidence';
import { attempt } from './attempt.ts';
import { fault, ok, skipped, warning, type Checked, type Finding, type Setup } from './finding.ts';
import type { StoreFacts } from './store.ts';
import { whyNotWritable } from './writable.ts';

const ADVICE =
  "Set BELAY_SIGNING_KEY_FILE to this store's key, where this user can read it, or restore the key from its backup.";
const OTHERS_ACCESS = 0o007;

export function checkSigningKey(setup: Setup, store: StoreFacts | undefined): Promise<Checked<never>> {
  const { services, settings } = setup;
  const file = settings.signingKeyFile;
  return attempt(setup, { subject: file, advice: ADVICE }, async () => {
    if (!services.includes('ledger') || !settings.ledgerRoles.includes('relay'))
      return { findings: [skipped('Only a ledger with the role relay signs.')] };
    return {
      findings: existsSync(file) ? [judgeKey(file, store), ...judgeMode(file)] : [judgeLack(file, store)],
    };
  });
}

function wrongKey(what: string, signer: string): Finding {
  return fault(
    `${what}, but the store was last sealed by ${signer}. Nothing more will be sealed.`,
    `${ADVICE} If it is lost, write a new private key and then that public key into the file, both as PEM.`,
  );
}

function judgeLack(file: string, store: StoreFacts | undefined): Finding {
  if (store?.lastSeal) return wrongKey(`There is no key at ${file}`, store.lastSeal.publicKey);
  const problem = whyNotWritable(dirname(file));
  if (problem !== undefined)
    return fault(`There is no key at ${file}, and none can be made. ${problem}`, ADVICE);
  if (store) return ok(`There is no key yet. The first start makes ${file}; back it up then.`);
  return warning(`There is no key at ${file}, and the store did not say whether it has had one.`, ADVICE);
}

function judgeKey(file: string, store: StoreFacts | undefined): Finding {
  const { current, trusted } = parseKeyring(readFileSync(file, 'utf8'), file);
  const signer = store?.lastSeal?.publicKey;
  if (signer === undefined) return ok(`${file} holds the key ${current.publicKey}.`);
  if (trusted.includes(signer)) return ok(`${file} holds the key of the store's last seal.`);
  return wrongKey(`${file} holds the key ${current.publicKey}`, signer);
}

/** A group may read it, since that is how an orchestrator hands a secret to a user other than root. */
export function judgeMode(file: string): Finding[] {
  const isOpen = (path: string): boolean => (statSync(path).mode & OTHERS_ACCESS) !== 0;
  if (process.platform === 'win32' || !isOpen(file) || !isOpen(dirname(file))) return [];
  return [warning(`Every user of this machine has access to ${file}.`, 'Give it the mode 600, with chmod.')];
}
