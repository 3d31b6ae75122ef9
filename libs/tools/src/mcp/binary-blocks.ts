// Takes the base64 out of a result's blocks, so that no model reads it as text.
import { attachment, decodedBytes, LIMITS, type Attachment } from '@belay/contracts';
import type { CallToolResult } from '@modelcontextprotocol/client';
import { binaryNote } from '../attempt.ts';

type Block = CallToolResult['content'][number];

/** Each block that held data has `attachment`, its place in the list, instead. One past the limits becomes a note. */
export function detach(content: readonly Block[]): { blocks: object[]; attachments: Attachment[] } {
  const attachments: Attachment[] = [];
  let bytes = 0;
  const blocks = content.map((block) => {
    const found = binaryIn(block);
    if (found === undefined) return block;
    const { rest, mediaType = 'application/octet-stream' } = found;
    // Servers wrap lines and leave out padding.
    const data = Buffer.from(found.data, 'base64').toString('base64');
    const size = decodedBytes(data);
    const fits = attachments.length < LIMITS.attachments && bytes + size <= LIMITS.attachmentBytes;
    if (!fits || !attachment.safeParse({ mediaType, data }).success)
      return { type: 'text', text: binaryNote(size, mediaType) };
    bytes += size;
    return { ...rest, attachment: attachments.push({ mediaType, data }) - 1 };
  });
  return { blocks, attachments };
}

function binaryIn(block: Block): { data: string; mediaType: string | undefined; rest: object } | undefined {
  if (block.type === 'image' || block.type === 'audio') {
    const { data, ...rest } = block;
    return { data, mediaType: block.mimeType, rest };
  }
  if (block.type !== 'resource' || !('blob' in block.resource)) return undefined;
  const { blob, ...resource } = block.resource;
  return { data: blob, mediaType: resource.mimeType, rest: { ...block, resource } };
}
