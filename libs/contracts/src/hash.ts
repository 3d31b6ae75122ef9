import { hash } from 'node:crypto';
import canonicalize from 'canonicalize';

export function sha256(text: string): string {
  return hash('sha256', text, 'hex');
}

/** The SHA-256 of a value's RFC 8785 form, so key order does not matter. */
export function hashOf(value: object): string {
  return sha256(canonicalize(value) ?? '');
}
