import { isUtf8 } from 'node:buffer';

/** The text of a user's file, which a Windows shell may have written as UTF-16. */
export async function decodeFile(bytes: Buffer): Promise<string> {
  // The usual file needs no help, and the library that has the decoder is slow to load.
  if (isUtf8(bytes) && !bytes.includes(0)) return new TextDecoder().decode(bytes);
  const { decodeText } = await import('./folder-reading.ts');
  return decodeText(bytes);
}
