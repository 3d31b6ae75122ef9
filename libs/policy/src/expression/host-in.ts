interface HostEntry {
  readonly host: string;
  readonly subdomains: boolean;
  readonly port: number | undefined;
}

// Parsers disagree about backslashes, spaces, a second `@` and missing slashes, and the tool's may not be ours.
const PLAIN_AUTHORITY = /^https?:\/\/(?:[^\s\p{Cc}\\/?#@]*@)?[^\s\p{Cc}\\/?#@]+(?:[/?#]|$)/iu;
const ENTRY = /^(\*\.)?([^\s\\/?#@:*[\]]+|\[[\da-f:.]+\])(?::(\d{1,5}))?$/i;

function parse(url: string): { host: string; port: number } | undefined {
  if (!PLAIN_AUTHORITY.test(url) || !URL.canParse(url)) return undefined;
  const { hostname, port, protocol } = new URL(url);
  return { host: hostname.replace(/\.$/, ''), port: Number(port || (protocol === 'https:' ? 443 : 80)) };
}

/** Reads `example.com`, `*.example.com` or `example.com:8443`. */
export function parseHostEntry(entry: string): HostEntry | undefined {
  const [, wildcard, name = '', port] = ENTRY.exec(entry) ?? [];
  const host = parse(`http://${name}`)?.host;
  if (!host) return undefined;
  return { host, subdomains: wildcard !== undefined, port: port === undefined ? undefined : Number(port) };
}

/**
 * Whether an http or https URL points at one of `hosts`. `*.example.com` covers subdomains at any depth, but
 * not example.com itself. False when in doubt, so use it to say what is allowed.
 */
export function hostIn(url: string, hosts: readonly string[]): boolean {
  const target = parse(url);
  if (!target) return false;
  return hosts.map(parseHostEntry).some((entry) => {
    if (!entry || (entry.port !== undefined && entry.port !== target.port)) return false;
    return entry.subdomains ? target.host.endsWith(`.${entry.host}`) : target.host === entry.host;
  });
}
