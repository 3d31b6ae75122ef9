import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { LIMITS, messageOf, sniffType, UserError, type Attachment } from '@belay/contracts';

/** The files that `--attach` names. Each one's type is told from its bytes. */
export async function readAttachments(paths: readonly string[]): Promise<Attachment[]> {
  const attachments: Attachment[] = [];
  let left = LIMITS.attachmentBytes;
  for (const path of paths) {
    // Reads at most one byte past the limit, however large the file is.
    const bytes = await buffer(createReadStream(path, { end: left })).catch((error: unknown) => {
      throw new UserError(`--attach names the file ${path}, which could not be read: ${messageOf(error)}`);
    });
    left -= bytes.length;
    if (left < 0)
      throw new UserError(
        `With ${path}, the attachments pass the limit of ${LIMITS.attachmentBytes / 2 ** 20} MiB.`,
      );
    if (bytes.length === 0) throw new UserError(`--attach names the file ${path}, which is empty.`);
    const isText = isUtf8(bytes) && !bytes.includes(0);
    const mediaType = sniffType(bytes) ?? (isText ? 'text/plain' : 'application/octet-stream');
    attachments.push({ mediaType, name: basename(path), data: bytes.toString('base64') });
  }
  return attachments;
}
