import { UserError } from '@belay/contracts';

/** Bytes that are not text in any encoding that can be told for sure. */
export class EncodingError extends UserError {
  override readonly name: string = 'EncodingError';
  readonly line: number;

  constructor(line: number) {
    super(`Line ${line} is not valid UTF-8 or UTF-16 text.`);
    this.line = line;
  }
}

/** Text from UTF-8 or UTF-16, with no byte-order mark and `\n` line ends. Throws rather than guess. */
export function decodeText(bytes: Uint8Array): string {
  const encoding = encodingOf(bytes);
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new EncodingError(lineOf('\uFFFD', new TextDecoder(encoding).decode(bytes)));
  }
  if (text.includes('\0')) throw new EncodingError(lineOf('\0', text));
  return text
    .replace(/^\uFEFF+/, '')
    .replace(/\r+\n?/g, (run) => (run.endsWith('\n') ? '\n' : '\n'.repeat(run.length)));
}

/** Without a mark, UTF-16 shows in the zero byte of its first character, which is ASCII in any such file. */
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return 'utf-16be';
  return 'utf-8';
}

function lineOf(character: string, text: string): number {
  return text.slice(0, text.indexOf(character)).split(/\r\n?|\n/).length;
}
