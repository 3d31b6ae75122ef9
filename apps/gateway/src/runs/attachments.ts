import type { Readable } from 'node:stream';
import {
  attachmentsIn,
  essenceOf,
  kindOf,
  refuse,
  RefusedError,
  type AttachmentRef,
  type RequestOf,
} from '@belay/contracts';
import type { LedgerClient } from '@belay/service';
import type { FastifyReply } from 'fastify';
import { openContent } from './content.ts';
import { EventPages } from './event-pages.ts';
import { paced } from './paced.ts';

const DATA_FIELD = /"data"\s*:\s*"[^"]*/g;

/** The size of an intent's body apart from its attachments' data. It is known before anything is parsed. */
export function bytesBesideAttachments(body: Buffer): number {
  return body.includes('"attachments"') ? bytesBeside(DATA_FIELD, body) : body.length;
}

/** `fields` matches a field from its name to the end of its text, which is then not counted. */
export function bytesBeside(fields: RegExp, body: Buffer): number {
  let bytes = body.length;
  for (const [field] of body.toString('latin1').matchAll(fields))
    bytes -= field.length - field.lastIndexOf('"') - 1;
  return bytes;
}

/** Sets the headers for an attachment, and gives its bytes. */
export async function openAttachment(
  ledger: LedgerClient,
  request: RequestOf<'read_content'>,
  reply: FastifyReply,
): Promise<Readable> {
  const attachment = await findAttachment(ledger, request);
  const content = await openContent(ledger, request);
  void reply.headers(headersFor(attachment));
  return paced(reply.raw, decoded(content));
}

async function findAttachment(
  ledger: LedgerClient,
  { runId, within, hash }: RequestOf<'read_content'>,
): Promise<AttachmentRef> {
  const pages = await EventPages.open(ledger, { runId, within, from: 0 });
  while (!pages.done) {
    const found = (await pages.take()).flatMap(attachmentsIn).find((it) => it.hash === hash);
    if (found) return found;
  }
  throw new RefusedError(refuse('not_found', `Run ${runId} has no such attachment.`));
}

/** Anyone who can start a run chooses the type and the bytes, and the console shares this origin. */
function headersFor({ mediaType, name, hash, bytes }: AttachmentRef): Record<string, string | number> {
  const isInert = ['image', 'pdf'].includes(kindOf(mediaType));
  const filename = encodeURIComponent(name ?? hash).replace(
    /['()*]/g,
    (it) => `%${it.charCodeAt(0).toString(16)}`,
  );
  return {
    'content-type': isInert ? essenceOf(mediaType) : 'application/octet-stream',
    'content-length': bytes,
    'content-disposition': `attachment; filename*=UTF-8''${filename}`,
    'content-security-policy': "default-src 'none'; sandbox",
    'x-content-type-options': 'nosniff',
  };
}

/** The bytes of a JSON string of base64, which may be cut anywhere. */
async function* decoded(pieces: AsyncIterable<string>): AsyncGenerator<Buffer> {
  let rest = '';
  for await (const piece of pieces) {
    const text = rest + piece.replace(/["\s]/g, '');
    const end = text.length - (text.length % 4);
    rest = text.slice(end);
    yield Buffer.from(text.slice(0, end), 'base64');
  }
}
