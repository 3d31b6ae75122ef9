import { readFileSync } from 'node:fs';
import { createLocalBus } from '@belay/bus';
import { PlatformModule, systemClock } from '@belay/service';
import { expect, onTestFinished, test } from 'vitest';
import { createHttpApplication, GatewayModule, HealthModule, MetricsModule } from '../index.ts';

const ACCESS_IN_WORDS = { public: 'None', key: 'Any', session: 'A session' };

class Root {
  readonly name = 'root';
}

async function declaredRoutes() {
  const logger = { debug() {}, info() {}, warn() {}, error() {} };
  const closing = new AbortController().signal;
  const platform = {
    bus: createLocalBus({ logger }),
    logger,
    clock: systemClock,
    closing,
    uniqueId: () => '',
  };
  const app = await createHttpApplication({
    module: Root,
    imports: [
      PlatformModule.register(platform),
      GatewayModule.register({ adminKey: 'secret', version: '1.2.3' }),
      HealthModule.register({ problems: async () => [] }),
      MetricsModule.register({ render: async () => '', needsKey: true }),
    ],
  });
  onTestFinished(() => app.close());
  await app.init();
  return [...app.getHttpAdapter().getInstance().declaredRoutes];
}

test('docs/reference/http.md lists exactly the routes of the API, each with its scope', async () => {
  const page = readFileSync(new URL('../../../../docs/reference/http.md', import.meta.url), 'utf8');
  const rows = [...page.matchAll(/^\| `((?:GET|POST|DELETE) [^`]+)` +\| `?([^|`]+?)`? +\|/gm)];
  const declared = (await declaredRoutes())
    .filter(({ unlisted }) => !unlisted)
    .map(({ method, path, access }) => `${method} ${path}: ${ACCESS_IN_WORDS[access] ?? access}`);

  expect(rows.map(([, route, scope]) => `${route}: ${scope}`).toSorted()).toEqual(declared.toSorted());
});
