// An attachment as the log keeps it: a content, and a reference for events.
import { constants, inflateSync } from 'node:zlib';
import { decodedBytes, kindOf, type Attachment, type AttachmentRef } from '@belay/contracts';
import { contentOf, type Content, type Salter } from '@belay/core';

/** Providers scale an image down to about this, however many bytes it has. */
const IMAGE_TOKENS = 1600;
/** A page reaches a model as its text and as an image. */
const PAGE_TOKENS = 2500;
const BYTES_PER_TOKEN = 3;
const NOTE_TOKENS = 40;
/** For a PDF whose pages cannot be counted, such as an encrypted one. */
const PAGE_BYTES = 100_000;
const PAGE = /\/Type\s{0,8}\/Page\b/g;
const PACKED_OBJECTS = /\/ObjStm\b[^]{0,256}?stream\r?\n/g;
const MOST_PACKS = 256;
const PACK_BYTES = 256 * 1024;

export function toKeep(
  { mediaType, name, data }: Attachment,
  salter: Salter | undefined,
): { ref: AttachmentRef; content: Content } {
  const content = contentOf(`"${data}"`, salter);
  const { hash } = content;
  const named = name && { name: name.toWellFormed() };
  return {
    ref: { mediaType, ...named, hash, bytes: decodedBytes(data), tokens: tokensOf(mediaType, data) },
    content,
  };
}

function tokensOf(mediaType: string, data: string): number {
  const kind = kindOf(mediaType);
  if (kind === 'image') return IMAGE_TOKENS;
  if (kind === 'pdf') return PAGE_TOKENS * pagesIn(Buffer.from(data, 'base64'));
  return NOTE_TOKENS + (kind === 'text' ? Math.ceil(decodedBytes(data) / BYTES_PER_TOKEN) : 0);
}

/** Good enough for an estimate. Since PDF 1.5, pages may be listed inside compressed streams. */
function pagesIn(pdf: Buffer): number {
  const text = pdf.toString('latin1');
  let [pages, packs] = [countPages(text), 0];
  for (const { index, 0: opening } of text.matchAll(PACKED_OBJECTS)) {
    if (++packs > MOST_PACKS) break;
    const start = index + opening.length;
    pages += countPages(inflated(pdf.subarray(start, start + PACK_BYTES)));
  }
  return pages || Math.ceil(pdf.length / PAGE_BYTES);
}

function countPages(text: string): number {
  return text.match(PAGE)?.length ?? 0;
}

function inflated(bytes: Buffer): string {
  try {
    const options = { maxOutputLength: PACK_BYTES, finishFlush: constants.Z_SYNC_FLUSH };
    return inflateSync(bytes, options).toString('latin1');
  } catch {
    return '';
  }
}
