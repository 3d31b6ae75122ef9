import { expect, test } from 'vitest';
import { Secrets } from './secrets.ts';

test.for([
  ['HTTP_PROXY', 'http://ann:sesame@proxy:3128', 'ann:sesame'],
  ['https_proxy', 'ann:open%20sesame@proxy:3128', 'ann:open sesame'],
])("a proxy's error page does not give away the login in %s", ([name, address, login]) => {
  const page = `Denied. Proxy-Authorization: Basic ${Buffer.from(login).toString('base64')}`;

  expect(new Secrets({ [name]: address }).redactText(page, [])).toBe(
    'Denied. Proxy-Authorization: Basic [redacted]',
  );
});
