// Connection settings: the only text in which `${VAR}` means a variable.
import { type Environment, resolveVariables, variablesIn } from '@belay/contracts';
import type { Site } from '../report.ts';
import type { Catalog } from './catalog.ts';

/** A default this long is a real key, not a dummy for a local server. */
const SECRET_DEFAULT_LENGTH = 16;

/** `text` with `filler` in place of each variable. */
export function fillVariables(text: string, filler: string): string {
  return resolveVariables(text, Object.fromEntries(variablesIn(text).map(({ name }) => [name, filler])));
}

/** Undefined where a variable is unset. The worker that needs it may have another environment. */
export function resolveHere(text: string, environment: Environment): string | undefined {
  return unsetIn(text, environment).length === 0 ? resolveVariables(text, environment) : undefined;
}

function unsetIn(text: string, environment: Environment): string[] {
  return variablesIn(text)
    .filter(({ name, fallback }) => fallback === undefined && environment[name] === undefined)
    .map(({ name }) => name);
}

export function checkVariables(
  text: string | null | undefined,
  site: Site,
  catalog: Catalog,
  inUse = true,
): void {
  if (!text) return;
  if (fillVariables(text, 'x').includes('${')) {
    site.error('This holds a malformed variable.', 'Write ${NAME} or ${NAME:-default}.');
  }
  for (const name of inUse ? unsetIn(text, catalog.environment) : []) {
    if (catalog.unsetVariables.has(name)) continue;
    catalog.unsetVariables.add(name);
    site.warn(
      `The environment variable ${name} is not set.`,
      'Set it, or add it to .env, where the worker runs.',
    );
  }
}

export function checkSecret(text: string | undefined, site: Site): void {
  if (!text) return;
  const variables = variablesIn(text);
  if (variables.length > 0 && variables.every(({ fallback = '' }) => fallback.length < SECRET_DEFAULT_LENGTH))
    return;
  site.warn(
    'A secret written here would be stored in the log.',
    'Put it in an environment variable, and write ${NAME}.',
  );
}

export function checkUrl(url: string | undefined, site: Site, catalog: Catalog, inUse = true): void {
  if (url === undefined) return;
  checkVariables(url, site, catalog, inUse);
  if (site.flawed) return;
  const [, password] = /^https?:\/\/[^/?#:]*:([^/?#]*)@/i.exec(fillVariables(url, '?')) ?? [];
  checkSecret(password, site);

  const [beforeVariables = ''] = url.split('${');
  const schemeIsWritten = beforeVariables === url || !/^(https?)?$/i.test(beforeVariables);
  // A variable after the host may be a port or a path, so only what comes before the first is judged.
  const written = beforeVariables === url ? isHttpUrl(url) : /^https?:\/\/([^/\\]|$)/i.test(beforeVariables);
  if (schemeIsWritten && !written) {
    site.error('This is not an http or https URL.', 'Write it like https://example.com/path.');
    return;
  }
  const resolved = inUse ? resolveHere(url, catalog.environment) : undefined;
  if (resolved !== undefined && !isHttpUrl(resolved)) {
    site.warn('With its variables filled in, this is not an http or https URL.', 'Check their values.');
  }
}

/** For a URL that takes no arguments. `what` is such as "A token URL". */
export function checkFixedUrl(
  url: string | undefined,
  what: string,
  site: Site,
  catalog: Catalog,
  inUse = true,
): void {
  checkUrl(url, site, catalog, inUse);
  if (!site.flawed && /[{}]/.test(fillVariables(url ?? '', 'x')))
    site.error(`${what} takes no arguments.`, 'Write %7B and %7D for braces.');
}

function isHttpUrl(text: string): boolean {
  return /^https?:\/\/[^/\\]/i.test(text) && URL.canParse(text);
}
