import { isUtf8 } from 'node:buffer';
import { promisify } from 'node:util';
import { brotliDecompress, unzip } from 'node:zlib';
import { kindOf, LIMITS, sniffType, type Attachment, type Json } from '@belay/contracts';
import { legacyHookDecode, normalizeEncoding } from '@exodus/bytes/encoding.js';
import { binaryNote, describeError, TOO_LARGE } from '../attempt.ts';
import { headerOf, type HttpResponse } from './exchange.ts';
import { parseResult } from './parse-json.ts';

const JSON_TYPE = /[/+]json$/;
const TEXT_TYPE = /^text\/|[/+](?:json|xml|csv|yaml|javascript|x-www-form-urlencoded)$/;
/** Escaping makes a control character six bytes, and the result must still fit in one message. */
const ESCAPED_BYTES = 2 * LIMITS.toolResultBytes;

const gunzip = promisify(unzip);
const unbrotli = promisify(brotliDecompress);

async function decompress(body: Buffer, encoding: string): Promise<Buffer> {
  const options = { maxOutputLength: LIMITS.toolResultBytes };
  if (/^(?:gzip|x-gzip|deflate)$/i.test(encoding)) return gunzip(body, options);
  return /^br$/i.test(encoding) ? unbrotli(body, options) : body;
}

export function decode(bytes: Buffer, contentType: string): Json {
  const type = contentType.split(';')[0]?.trim().toLowerCase() ?? '';
  const charset = /;\s*charset="?([\w.:-]+)/i.exec(contentType)?.[1] ?? '';
  // Some servers add a charset to every type, images included, so it proves nothing.
  const isText = TEXT_TYPE.test(type) || (isUtf8(bytes) && !bytes.includes(0));
  if (!isText) return binaryNote(bytes.length, type || 'no content type');
  const text = legacyHookDecode(bytes, normalizeEncoding(charset) ?? 'utf-8');
  if (bytes.length * 6 > ESCAPED_BYTES && Buffer.byteLength(JSON.stringify(text)) > ESCAPED_BYTES)
    return TOO_LARGE;
  return JSON_TYPE.test(type) ? parseResult(text) : text;
}

interface Body {
  readonly result: Json;
  readonly attachments?: Attachment[];
}

/** An image is known by its bytes, since file stores often give it no type of its own. */
function asImage(bytes: Buffer): Body | undefined {
  const mediaType = sniffType(bytes);
  if (mediaType === undefined || kindOf(mediaType) !== 'image' || isUtf8(bytes)) return undefined;
  const attachments = [{ mediaType, data: bytes.toString('base64') }];
  return { result: `[An image (${mediaType}, ${bytes.length} bytes)]`, attachments };
}

/** The body as a result, or a sentence that says why it is not there. Never throws. */
export async function readBody(response: HttpResponse): Promise<Body> {
  if (response.body === undefined) return { result: TOO_LARGE };
  if (response.body.length === 0) return { result: '' };
  try {
    const bytes = await decompress(response.body, headerOf(response, 'content-encoding'));
    return asImage(bytes) ?? { result: decode(bytes, headerOf(response, 'content-type')) };
  } catch (error) {
    if (error instanceof RangeError) return { result: TOO_LARGE };
    return { result: `The response could not be decoded: ${describeError(error)}.` };
  }
}
