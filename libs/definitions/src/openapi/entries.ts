// Brings in the operations of a folder's OpenAPI documents. They are pinned as an MCP server's tools are, since a
// document is often generated or downloaded, and a wildcard grants whatever it lists.
import { join } from 'node:path';
import { hashOf } from '@belay/contracts';
import type { Catalog } from '../checks/catalog.ts';
import { checkOpenApi } from '../checks/openapi.ts';
import { documentPaths, kindAt, LOCK_FILES } from '../files/layout.ts';
import { namedFile } from '../files/named-path.ts';
import type { DataTool } from '../folder.ts';
import { FOLDER_LIMITS } from '../limits.ts';
import { describeChanges } from '../mcp/changes.ts';
import { openLock, TAKE_IN, type Lock, type Pin, type WriteLock } from '../mcp/lock-file.ts';
import { entryKindOf, offerOf, type Offer } from '../mcp/offer.ts';
import type { Report } from '../report.ts';
import { readDocument } from './document.ts';
import { offeredAs, operationsOf } from './operations.ts';

interface Listing {
  readonly pin: Pin;
  readonly offer: Offer;
  readonly notTakenIn: string[];
}

/** Adds the documents' operations to `catalog`. `write` is there if the lock file is out of date. */
export async function bringInOperations(
  catalog: Catalog,
  report: Report,
  renews: boolean,
): Promise<{ write?: WriteLock | undefined; notTakenIn: string[] }> {
  const { dir, tools } = catalog.folder;
  const entries = tools.filter((tool): tool is DataTool => entryKindOf(tool) === 'openapi');
  if (entries.length === 0) return { notTakenIn: [] };
  const lock = await openLock(dir, LOCK_FILES.openapi, report, renews);
  const tooMany = entries[FOLDER_LIMITS.servers];
  tooMany?.site.error(`A folder may name at most ${FOLDER_LIMITS.servers} OpenAPI documents.`);
  const listings: Listing[] = [];
  for (const entry of entries) {
    checkOpenApi(entry, catalog);
    const listing = tooMany ? undefined : await listingOf(entry, lock, catalog, report);
    catalog.addServer(entry, listing?.offer);
    if (listing) listings.push(listing);
  }
  return {
    write: lock.update(listings.map(({ pin }) => pin)),
    notTakenIn: listings.flatMap(({ notTakenIn }) => notTakenIn),
  };
}

async function listingOf(
  entry: DataTool,
  lock: Lock,
  { folder: { dir }, tools }: Catalog,
  report: Report,
): Promise<Listing | undefined> {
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
  const settings = { baseUrl, headers: headers ?? {}, auth };
  const listed = operationsOf(document, settings);
  const flaws = listed.map(({ request }) => request).filter((it) => typeof it === 'string');
  if (flaws.length === listed.length) {
    site.error(
      flaws[0]
        ? `No operation of ${file} can be used. For the first, ${flaws[0]}`
        : `${file} has no operation under "paths".`,
    );
    return undefined;
  }
  const { name } = entry.parsed;
  // Only these settings bear on what is listed.
  const connection = hashOf({ file, baseUrl, headers: Object.keys(settings.headers).toSorted() });
  const before = lock.toolsOf(name, connection) ?? listed;
  const changes = before === listed ? '' : describeChanges(before, listed);
  const difference = `The operations of ${file} differ from ${LOCK_FILES.openapi}: ${changes}.`;
  if (changes) site.warn(difference, TAKE_IN);
  const pinned = lock.renews ? listed : before;
  const offered = pinned.map((it) => offeredAs(it, settings));
  return {
    pin: { name, connection, tools: pinned },
    offer: offerOf(entry, offered, tools),
    notTakenIn: changes && !lock.renews ? [`${difference} ${TAKE_IN}`] : [],
  };
}
