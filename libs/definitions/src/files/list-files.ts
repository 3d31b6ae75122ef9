import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { FOLDER_LIMITS } from '../limits.ts';
import { compareText, type Report } from '../report.ts';
import { CODE_FILE, DATA_FILE, errorCode, isPassedOver, kindAt } from './layout.ts';

/**
 * The files directly in a subfolder, or for `skills` its folders, in one order on every machine.
 * Undefined if they cannot be listed.
 */
export async function listFiles(dir: string, folder: string, report: Report): Promise<string[] | undefined> {
  const site = report.file(folder);
  try {
    const entries = (await readdir(join(dir, folder), { withFileTypes: true })).filter(
      ({ name }) => !isPassedOver(name),
    );
    // Beside code, a subfolder is where helpers and data belong.
    const isFlat = folder === 'agents' || folder === 'policies' || folder.startsWith('evals/');
    for (const { name } of entries.filter((entry) => isFlat && entry.isDirectory())) {
      report
        .file(`${folder}/${name}`)
        .warn('Subfolders are not read.', `Move its ${folder.split('/')[0]} up one level.`);
    }
    const files = entries.filter((entry) =>
      folder === 'skills'
        ? kindAt(join(dir, folder, entry.name)) === 'folder'
        : !entry.isDirectory() && (DATA_FILE.test(entry.name) || CODE_FILE.test(entry.name)),
    );
    if (files.length <= FOLDER_LIMITS.files)
      return files.map(({ name }) => `${folder}/${name}`).toSorted(compareText);
    site.error(`The folder holds more than the limit of ${FOLDER_LIMITS.files} files.`);
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return [];
    site.error(`The folder cannot be read (${errorCode(error)}).`);
  }
  return undefined;
}
