import { isSecretHeader } from '@belay/contracts';
import { SCOPES } from '@belay/policy';
import type { DataTool, WrittenTool } from '../folder.ts';
import type { Site } from '../report.ts';
import { argumentNames, checkArgument, requiredBy } from './arguments.ts';
import { checkAuth } from './auth.ts';
import type { Catalog } from './catalog.ts';
import { checkSecret, checkUrl, checkVariables, fillVariables } from './connection.ts';
import { checkText } from './expressions.ts';

type Headers = Readonly<Record<string, string | undefined>> | null | undefined;

const PLACEHOLDER = /\{([^{}]+)\}/g;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[\t\x20-\x7e\x80-\xff]*$/;

export function checkHttp(tool: DataTool, catalog: Catalog): void {
  const { http = {} } = tool.draft;
  const { url, headers, method, encoding } = http;
  const site = tool.site.at('http');
  if (url !== undefined) checkPlaceholders(fillVariables(url, 'x'), tool, site.at('url'));
  checkUrl(url, site.at('url'), catalog);
  checkHeaders(headers, site.at('headers'), catalog);
  checkHeaderTemplates(headers, site.at('headers'), tool);
  checkAuth(http, site, catalog);
  if (encoding !== undefined && (method === 'GET' || method === 'HEAD'))
    site.at('encoding').error(`A ${method} has no body.`, 'Remove encoding.');
}

export function checkHeaderTemplates(headers: Headers, site: Site, tool?: WrittenTool): void {
  for (const [name, value] of Object.entries(headers ?? {})) {
    if (/^(?:host|content-type)$/i.test(name) && value?.includes('{{'))
      site
        .at(name)
        .error('A template cannot fill this header: the model would choose how the request is read.');
    else checkText(value, site.at(name), { variables: SCOPES.header, tool });
  }
}

export function checkHeaders(headers: Headers, site: Site, catalog: Catalog, inUse = true): void {
  const seen = new Set<string>();
  for (const [name, value = ''] of Object.entries(headers ?? {})) {
    const header = site.at(name);
    if (!HEADER_NAME.test(name)) {
      header.error(
        'This is not a legal header name.',
        'Use letters, digits and -, without spaces or a colon.',
      );
    } else if (seen.has(name.toLowerCase())) {
      header.error('The header appears twice: case does not count in its name.', 'Keep one of them.');
    } else if (!HEADER_VALUE.test(value)) {
      header.error('A header cannot hold line breaks or characters beyond Latin-1.');
    }
    seen.add(name.toLowerCase());
    checkVariables(value, header, catalog, inUse);
    if (isSecretHeader(name) && !value.includes('{{')) checkSecret(value, header);
  }
}

function checkPlaceholders(url: string, tool: WrittenTool, site: Site): void {
  // What looks like a placeholder there is a malformed variable, which is reported as one.
  if (url.includes('${')) return;
  if (url.includes('{{') || /[{}]/.test(url.replace(PLACEHOLDER, ''))) {
    site.error(
      'In a URL, braces only enclose the name of an argument.',
      'Write {name}, or %7B and %7D for braces.',
    );
    return;
  }
  const afterScheme = url.replace(/^[^/?#{]*:\/+/, '');
  if (/^[^/?#]*\{/.test(afterScheme)) {
    site.error(
      'An argument cannot fill the scheme, host or port: the model would choose where the request goes.',
      'Put it after a / or a ?, or write ${NAME} for an environment variable.',
    );
    return;
  }
  for (const [, name = ''] of url.matchAll(PLACEHOLDER)) {
    if (checkArgument(name, tool, site) && argumentNames(tool) && !requiredBy(tool.input).includes(name)) {
      site.warn(`The URL needs "${name}", but a call may leave it out.`, 'Add it to input.required.');
    }
  }
}
