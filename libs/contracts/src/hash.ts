import { hash } from 'node:crypto';
import canonicalize from 'canonicalize';
import { isJsonObject } from './json.ts';

export function sha256(text: string): string {
  return hash('sha256', text, 'hex');
}

/** A value's RFC 8785 form, in which key order does not matter. */
export function canonicalJson(value: unknown): string {
  try {
    return canonicalize(value) ?? 'null';
  } catch {
    // The standard refuses lone surrogates and infinite numbers. They are hashed as JSON stores them.
    return JSON.stringify(value, withSortedKeys);
  }
}

/** A proxy, because a copy would list keys that look like numbers first. */
function withSortedKeys(_key: string, value: unknown): unknown {
  return isJsonObject(value) ? new Proxy(value, { ownKeys: (it) => Object.keys(it).toSorted() }) : value;
}

export function hashOf(value: object): string {
  return sha256(canonicalJson(value));
}

export function matchesHash({ hash: claimed, ...content }: { readonly hash?: unknown }): boolean {
  try {
    return hashOf(content) === claimed;
  } catch {
    // It nests too deeply to be written out, as no stored event does.
    return false;
  }
}
