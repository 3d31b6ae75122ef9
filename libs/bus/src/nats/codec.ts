const decoder = new TextDecoder();

/** JSON has no `undefined`, which a handler returns when it has nothing to say. It travels as no bytes. */
export function encode(value: unknown): Uint8Array {
  return Buffer.from(JSON.stringify(value) ?? '');
}

export function decode(bytes: Uint8Array): unknown {
  return bytes.length === 0 ? undefined : parse(bytes);
}

/** Throws unless the bytes are JSON. */
export function parse(bytes: Uint8Array): unknown {
  return JSON.parse(decoder.decode(bytes));
}
