// Which proxy a request goes through. Undici's own reading of these variables would send loopback addresses through
// it, and knows no address ranges.
import { BlockList, isIP } from 'node:net';
import type { Environment } from '@belay/contracts';

const LOOPBACK = ['localhost', '127.0.0.0/8', '::1', '0.0.0.0'];

/** Undefined for a request that goes direct. Throws if the variable that applies holds no proxy's address. */
export function proxyFor(target: URL, environment: Environment): URL | undefined {
  const isSet = (name: string): boolean => Boolean(environment[name]?.trim());
  const scheme = target.protocol.slice(0, -1);
  const variable = [`${scheme}_proxy`, `${scheme.toUpperCase()}_PROXY`].find(isSet);
  if (variable === undefined) return undefined;
  const exempt = (environment.no_proxy || environment.NO_PROXY || '').toLowerCase().split(/[\s,]+/);
  if ([...LOOPBACK, ...exempt].some((entry) => covers(entry, target))) return undefined;

  const given = environment[variable]?.trim() ?? '';
  const address = given.includes('://') ? given : `http://${given}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  // The address may hold a password, so only its variable is named.
  throw new Error(`${variable} is not an http:// or https:// address`);
}

/** An entry is `*`, a domain, an address or a range of addresses, and may end in a port. */
function covers(entry: string, target: URL): boolean {
  if (entry === '*') return true;
  const [, name = entry, port] = isIP(entry) ? [] : (/^(.+):(\d+)$/.exec(entry) ?? []);
  if (port !== undefined && port !== (target.port || (target.protocol === 'https:' ? '443' : '80'))) {
    return false;
  }
  const [host, pattern] = [bare(target.hostname), bare(name.replace(/^\*?\./, ''))];
  return isIP(host) ? inRange(host, pattern) : host === pattern || host.endsWith(`.${pattern}`);
}

/** Without the brackets of an IPv6 address, or the dot that may end a name. */
function bare(host: string): string {
  return host.replace(/^\[|\]$|\.$/g, '');
}

function inRange(address: string, range: string): boolean {
  const [, network = '', bits] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  const width = isIP(network) === 4 ? 32 : 128;
  if (!isIP(network) || Number(bits) > width) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(bits ?? width), familyOf(network));
  return list.check(address, familyOf(address));
}

function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 4 ? 'ipv4' : 'ipv6';
}
