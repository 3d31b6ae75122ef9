import {
  createPrivateKey,
  createPublicKey,
  generateKeyPairSync,
  sign,
  verify,
  type KeyObject,
} from 'node:crypto';
import { UserError } from '@belay/contracts';

/** The key that signs now, then those that did before. */
export interface Keyring {
  readonly current: Signer;
  /** Every public key that the keyring's owner vouches for, the current one too. */
  readonly trusted: readonly string[];
  signerOf(publicKey: string): Signer | undefined;
}

export interface Signer {
  readonly publicKey: string;
  sign(text: string): string;
}

const PEM_BLOCK = /-----BEGIN (PRIVATE|PUBLIC) KEY-----[^-]+-----END \1 KEY-----/g;
/** What an SPKI DER holds before the 32 bytes of an Ed25519 key. */
const SPKI_PREFIX = Buffer.from('302a300506032b6570032100', 'hex');

export function newPrivateKeyPem(): string {
  return generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
}

/** PEM blocks, newest first. A retired key may be given by its public half alone. */
export function parseKeyring(text: string, source: string): Keyring {
  const blocks = text.match(PEM_BLOCK) ?? [];
  const trusted = parsePublicKeys(text, source);
  const signers = blocks
    .filter((block) => block.includes('PRIVATE'))
    .map((block) => signerOf(createPrivateKey(block)));
  const [current] = signers;
  if (current === undefined) throw new UserError(`${source} holds no private key in PKCS #8 PEM form.`);
  return {
    current,
    trusted,
    signerOf: (publicKey) => signers.find((signer) => signer.publicKey === publicKey),
  };
}

/** From PEM blocks, or from one key in base64 or hex, bare or as SPKI. */
export function parsePublicKeys(text: string, source: string): string[] {
  try {
    const blocks = text.match(PEM_BLOCK);
    return blocks
      ? blocks.map((block) => publicKeyText(createPublicKey(block)))
      : [publicKeyText(fromBytes(text.trim()))];
  } catch {
    throw new UserError(`${source} is not an Ed25519 key in PEM or base64 form.`);
  }
}

function fromBytes(text: string): KeyObject {
  const bytes = Buffer.from(text, /^[0-9a-f]{64}$/i.test(text) ? 'hex' : 'base64');
  return createPublicKey({
    key: bytes.length === 32 ? Buffer.concat([SPKI_PREFIX, bytes]) : bytes,
    format: 'der',
    type: 'spki',
  });
}

function publicKeyText(key: KeyObject): string {
  if (key.asymmetricKeyType !== 'ed25519') throw new Error('Not an Ed25519 key.');
  return key.export({ type: 'spki', format: 'der' }).toString('base64');
}

function signerOf(privateKey: KeyObject): Signer {
  return {
    publicKey: publicKeyText(createPublicKey(privateKey)),
    sign: (text) => sign(null, Buffer.from(text), privateKey).toString('base64'),
  };
}

export function isSigned(text: string, signature: string, publicKey: string): boolean {
  try {
    return verify(null, Buffer.from(text), fromBytes(publicKey), Buffer.from(signature, 'base64'));
  } catch {
    return false;
  }
}
