// Images and files that come with an intent, or with a tool's result.
import { z } from 'zod';
import { sha256Hex } from './events/envelope.ts';
import { LIMITS } from './limits.ts';

const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+( ?;[ -~]*)?$/;

function paddingOf(data: string): number {
  return data.endsWith('==') ? 2 : Number(data.endsWith('='));
}

function isBase64(data: string): boolean {
  return data.length % 4 === 0 && !/[^A-Za-z0-9+/]/.test(data.slice(0, data.length - paddingOf(data)));
}

export function decodedBytes(data: string): number {
  return Math.floor((data.length * 3) / 4) - paddingOf(data);
}

export const attachment = z.strictObject({
  mediaType: z.string().max(LIMITS.idLength).regex(MEDIA_TYPE, 'expected a media type, such as image/png'),
  data: z
    .string()
    .min(1, 'must not be empty')
    .refine(isBase64, 'expected padded base64, with no line breaks and no "data:" before it')
    .describe('The bytes, in base64.'),
  name: z.string().min(1).max(LIMITS.idLength).nullish(),
});
export type Attachment = z.infer<typeof attachment>;

export const attachmentList = z
  .array(attachment)
  .max(LIMITS.attachments)
  .refine((all) => all.reduce((sum, { data }) => sum + decodedBytes(data), 0) <= LIMITS.attachmentBytes, {
    error: `together are larger than the limit of ${LIMITS.attachmentBytes} bytes (${LIMITS.attachmentBytes / 2 ** 20} MiB)`,
    params: { tooLarge: true },
  });

/** An attachment as events hold it. Its base64 is the content that `hash` names. */
export const attachmentRef = z.object({
  mediaType: z.string(),
  name: z.string().optional(),
  hash: sha256Hex,
  /** Decoded. */
  bytes: z.int().nonnegative(),
  /** An estimate of what it adds to a prompt. */
  tokens: z.int().nonnegative(),
});
export type AttachmentRef = z.infer<typeof attachmentRef>;

export const attached = { attachments: z.array(attachmentRef).readonly().optional() };

/** Without parameters, and in lower case. */
export function essenceOf(mediaType: string): string {
  return mediaType.replace(/ ?;.*/, '').toLowerCase();
}

/** Models take these images, and a browser runs nothing in them. SVG is text. */
export function kindOf(mediaType: string): 'image' | 'pdf' | 'text' | 'other' {
  const type = essenceOf(mediaType);
  if (/^image\/(png|jpe?g|gif|webp)$/.test(type)) return 'image';
  if (type === 'application/pdf') return 'pdf';
  return /^text\/|[/+](x-)?(json|jsonl|ndjson|xml|yaml|toml|sql|javascript)$/.test(type) ? 'text' : 'other';
}

const SIGNATURES = [
  ['image/png', /^\x89PNG/],
  ['image/jpeg', /^\xff\xd8\xff/],
  ['image/gif', /^GIF8[79]a/],
  ['image/webp', /^RIFF.{4}WEBP/s],
  ['application/pdf', /^%PDF-/],
] as const;

/** The type of an image or a PDF, by its first bytes. */
export function sniffType(bytes: Uint8Array): string | undefined {
  const start = String.fromCodePoint(...bytes.subarray(0, 12));
  return SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
}

const holder = z.object(attached);

export function attachmentsIn(event: object): readonly AttachmentRef[] {
  return ('attachments' in event && holder.safeParse(event).data?.attachments) || [];
}

/** The hashes of all the content that a stored event refers to. */
export function contentsOf(event: {
  readonly refs?: Record<string, { hash: string }> | undefined;
}): string[] {
  return [...Object.values(event.refs ?? {}), ...attachmentsIn(event)].map(({ hash }) => hash);
}
