import { expect, it } from 'vitest';
import { SiteCheck } from './site-check.ts';

it.each([
  ['127.0.0.1', [], { host: 'localhost:7400', origin: 'http://[::1]:3000' }, undefined],
  ['127.0.0.1', [], { host: '127.0.0.1.other.test' }, 'Host'],
  ['::1', [], { host: 'other.test' }, 'Host'],
  ['localhost', [], {}, 'Host'],
  ['127.0.0.1', [], { host: 'localhost', origin: 'null' }, 'Origin'],
  ['0.0.0.0', [], { host: 'gateway:7400' }, undefined],
  ['0.0.0.0', [], { host: 'other.test', origin: 'http://other.test' }, 'Origin'],
  ['0.0.0.0', ['belay.test'], { host: 'Belay.test', origin: 'https://belay.test' }, undefined],
  ['0.0.0.0', ['belay.test'], { host: 'gateway:7400' }, 'Host'],
])('bound to %s with the names %j, judges %j', (boundTo, hosts, headers, refused) => {
  const site = new SiteCheck({ adminKey: '', version: '', mcp: { boundTo, hosts, waitMs: undefined } });

  if (refused) expect(() => site.check(headers)).toThrow(`The ${refused} `);
  else expect(() => site.check(headers)).not.toThrow();
});
