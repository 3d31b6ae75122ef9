import { hash } from 'node:crypto';
import canonicalize from 'canonicalize';

export function sha256(text: string): string {
  return hash('sha256', text, 'hex');
}

/** A value's RFC 8785 form, in which key order does not matter. */
export function canonicalJson(value: object): string {
  return canonicalize(value) ?? '';
}

export function hashOf(value: object): string {
  return sha256(canonicalJson(value));
}
