import { canonicalJson, FORMAT_VERSION, type SealEvent, type SealEventBody } from '@belay/contracts';
import type { Head } from '@belay/core';
import { isSigned, type Keyring } from './keys.ts';

export const SEAL_STREAM = 'seals';

export type Statement = Pick<SealEventBody, 'storeId' | 'heads' | 'reach'>;

/** The outbox's positions and copy marks are no evidence, and content is vouched for by the events that name its hash. */
export function isSealable(stream: string): boolean {
  return stream !== SEAL_STREAM && stream !== 'copy' && !/^(outbox|content)-/.test(stream);
}

/** The body of the seal that follows `last`. Throws if this keyring has no right to go on from it. */
export function signSeal(
  statement: Statement,
  last: SealEvent | undefined,
  at: string,
  keyring: Keyring,
): SealEventBody {
  const { publicKey } = keyring.current;
  if (last && !keyring.trusted.includes(last.publicKey)) {
    throw new Error(
      `The last seal was signed by the key ${last.publicKey}, which this ledger's key file lacks.`,
    );
  }
  const predecessor = last && last.publicKey !== publicKey ? keyring.signerOf(last.publicKey) : undefined;
  const handover = predecessor?.sign(handoverText(statement.storeId, publicKey));
  const body = { type: 'seal_made', ...statement, publicKey, ...(handover && { handover }) } as const;
  const head: Head = last ?? { seq: -1, hash: null };
  const stamp = { stream: SEAL_STREAM, seq: head.seq + 1, at, v: FORMAT_VERSION, prev: head.hash };
  return { ...body, signature: keyring.current.sign(canonicalJson({ ...body, ...stamp })) };
}

export function hasValidSignature({ signature, hash: _hash, ...signed }: SealEvent): boolean {
  return isSigned(canonicalJson(signed), signature, signed.publicKey);
}

export function isHandedOver(seal: SealEvent, from: string): boolean {
  return (
    seal.handover !== undefined && isSigned(handoverText(seal.storeId, seal.publicKey), seal.handover, from)
  );
}

function handoverText(storeId: string, publicKey: string): string {
  return canonicalJson({ type: 'key_handover', storeId, publicKey });
}
