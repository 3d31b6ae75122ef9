import { checkBus, checkPairing } from './bus.ts';
import { checkClocks } from './clocks.ts';
import { checkDefinitions } from './definitions.ts';
import type { Finding, Setup } from './finding.ts';
import { checkModels } from './models.ts';
import { checkNamingKey } from './naming-key.ts';
import { checkSandbox } from './sandbox.ts';
import { checkSignIn } from './sign-in.ts';
import { checkSigningKey } from './signing-key.ts';
import { checkStore } from './store.ts';

/** Runs the checks side by side. No chain of them has more than two that wait, so all end within two time-outs. */
export async function examine(setup: Setup): Promise<(Finding & { readonly check: string })[]> {
  const reading = checkDefinitions(setup);
  const [definitions, store, bus, models, sandbox, signIn] = await Promise.all([
    reading,
    checkStore(setup),
    checkBus(setup),
    reading.then(({ facts }) => checkModels(setup, facts)),
    reading.then(({ facts }) => checkSandbox(setup, facts)),
    reading.then(({ facts }) => checkSignIn(setup, facts)),
  ]);
  const byCheck = {
    definitions: definitions.findings,
    store: store.findings,
    bus: [...bus.findings, ...checkPairing(bus.facts, store.facts)],
    clocks: checkClocks({
      own: [store.facts?.clock, bus.facts?.clock].filter((clock) => clock !== undefined),
      ofModels: models.facts ?? [],
      lastSealedAt: store.facts?.lastSeal?.at,
    }),
    models: models.findings,
    sandbox: sandbox.findings,
    'sign-in': signIn.findings,
    'signing-key': (await checkSigningKey(setup, store.facts)).findings,
    'naming-key': (await checkNamingKey(setup, store.facts)).findings,
  };
  return Object.entries(byCheck).flatMap(([check, findings]) => findings.map((it) => ({ check, ...it })));
}
