// Brings in the operations of a folder's OpenAPI documents. The files are in the folder, so they need no lock file.
import { join } from 'node:path';
import type { Catalog } from '../checks/catalog.ts';
import { checkOpenApi } from '../checks/openapi.ts';
import { documentPaths, kindAt } from '../files/layout.ts';
import { namedFile } from '../files/named-path.ts';
import type { DataTool } from '../folder.ts';
import { FOLDER_LIMITS } from '../limits.ts';
import { entryKindOf, offerOf, type Offer } from '../mcp/offer.ts';
import type { Report } from '../report.ts';
import { readDocument } from './document.ts';
import { operationsOf } from './operations.ts';

export async function bringInOperations(catalog: Catalog, report: Report): Promise<void> {
  const entries = catalog.folder.tools.filter((tool): tool is DataTool => entryKindOf(tool) === 'openapi');
  const tooMany = entries[FOLDER_LIMITS.servers];
  tooMany?.site.error(`A folder may name at most ${FOLDER_LIMITS.servers} OpenAPI documents.`);
  for (const entry of entries) {
    checkOpenApi(entry, catalog);
    catalog.addServer(entry, tooMany ? undefined : await offerIn(entry, catalog, report));
  }
}

async function offerIn(
  entry: DataTool,
  { folder: { dir }, tools }: Catalog,
  report: Report,
): Promise<Offer | undefined> {
  if (!entry.parsed?.openapi || entry.site.flawed) return undefined;
  const { file: written, baseUrl, headers, auth } = entry.parsed.openapi;
  const site = entry.site.at('openapi', 'file');
  if (/^https?:\/\//i.test(written)) {
    site.error('Belay fetches no document.', 'Save it in the definitions folder, and write its path.');
    return undefined;
  }
  const file =
    documentPaths(dir, entry.site.file, written).find((path) => kindAt(join(dir, path)) === 'file') ??
    namedFile(dir, written, site);
  const document = file === undefined ? undefined : await readDocument(dir, file, site, report);
  if (!document) return undefined;
  const operations = operationsOf(document, { baseUrl, headers: headers ?? {}, auth });
  const [flaw] = operations.map(({ usable }) => usable).filter((it) => typeof it === 'string');
  if (operations.some(({ usable }) => typeof usable !== 'string')) return offerOf(entry, operations, tools);
  site.error(
    flaw
      ? `No operation of ${file} can be used. For the first, ${flaw}`
      : `${file} has no operation under "paths".`,
  );
  return undefined;
}
