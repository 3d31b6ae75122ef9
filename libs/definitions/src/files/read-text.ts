import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { FOLDER_LIMITS, mebibytes } from '../limits.ts';
import type { Report } from '../report.ts';
import { decodeText, EncodingError } from './decode-text.ts';
import { errorCode } from './layout.ts';

/** A file's text, or undefined once the reason is reported. */
export async function readText(
  dir: string,
  file: string,
  report: Report,
  maxBytes: number = FOLDER_LIMITS.fileBytes,
): Promise<string | undefined> {
  const site = report.file(file);
  try {
    const stats = await stat(join(dir, file));
    if (!stats.isFile()) {
      site.error('This is not a regular file.', 'Rename or remove it.');
    } else if (stats.size > maxBytes) {
      site.error(`The file is larger than the limit of ${mebibytes(maxBytes)}.`, 'Split it.');
    } else {
      return decodeText(await readFile(join(dir, file)));
    }
  } catch (error) {
    if (error instanceof EncodingError) {
      site.error(error.message, 'Save the file as UTF-8.', { line: error.line, column: 1 });
    } else {
      site.error(`The file cannot be read (${errorCode(error)}).`);
    }
  }
  return undefined;
}
