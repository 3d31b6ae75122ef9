// An OpenAPI document's entry, as far as it can be judged without the document.
import type { DataTool } from '../folder.ts';
import { checkAuth } from './auth.ts';
import type { Catalog } from './catalog.ts';
import { checkFixedUrl } from './connection.ts';
import { checkEntry } from './entry.ts';
import { checkHeaders, checkHeaderTemplates } from './http.ts';

export function checkOpenApi(entry: DataTool, catalog: Catalog): void {
  checkEntry(entry, 'openapi');
  const { openapi = {} } = entry.draft;
  const site = entry.site.at('openapi');
  checkFixedUrl(openapi.baseUrl, 'A base URL', site.at('baseUrl'), catalog);
  checkHeaders(openapi.headers, site.at('headers'), catalog);
  checkHeaderTemplates(openapi.headers, site.at('headers'));
  checkAuth(openapi, site, catalog);
}
