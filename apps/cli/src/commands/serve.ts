import { once } from 'node:events';
import type { Command } from 'commander';
import { UserError } from '@belay/contracts';
import { addCommand, type JsonOption } from '../command.ts';
import { adminKeyFile } from '../runtime/admin-key.ts';
import { keepHeapSmall } from '../runtime/heap.ts';
import { readSettings, SERVICES, type ServiceName, type Settings } from '../runtime/settings.ts';
import { offerSignIn, SIGN_IN_MINUTES, type SignIn } from '../runtime/sign-in.ts';
import { interruption } from '../signals.ts';
import { print } from '../terminal/output.ts';
import { safeJson } from '../terminal/safe-text.ts';

export function addServe(program: Command): void {
  addCommand(program, 'serve', 'run the services until stopped')
    .argument('[services...]', `any of ${SERVICES.join(', ')}; all if none is named`)
    .action(serve);
}

async function serve(names: string[], { json }: JsonOption): Promise<void> {
  const services = chooseServices(names);
  const settings = readSettings(process.env);
  keepHeapSmall();
  const interrupted = interruption();
  const displaced = new AbortController();
  const signIn = json ? undefined : offerSignIn(settings.host);
  const { startRuntime } = await import('../runtime/start.ts');
  const runtime = await startRuntime({
    settings,
    environment: process.env,
    services,
    mode: 'serve',
    signIn,
    signal: interrupted,
    onDisplaced: (error) => displaced.abort(error),
  }).catch((error: unknown) => {
    // Being stopped while waiting for the bus or the store is no failure.
    if (error !== interrupted.reason) throw error;
  });
  if (!runtime) return;

  if (json) print(safeJson({ services, url: runtime.url ?? null }));
  else print(...describeReady(services, runtime.url, settings, signIn));

  const over = AbortSignal.any([interrupted, displaced.signal]);
  if (!over.aborted) await once(over, 'abort');
  await runtime.stop();
  displaced.signal.throwIfAborted();
}

export function chooseServices(names: string[]): ServiceName[] {
  const unknown = names.find((name) => !SERVICES.some((service) => service === name));
  if (unknown !== undefined) {
    throw new UserError(`There is no service named "${unknown}": choose from ${SERVICES.join(', ')}.`);
  }
  return SERVICES.filter((service) => names.length === 0 || names.includes(service));
}

function describeReady(
  services: ServiceName[],
  url: string | undefined,
  settings: Settings,
  signIn: SignIn | undefined,
): string[] {
  if (url === undefined) return [`Belay is ready: ${services.join(', ')}`];
  const listening = `Belay is listening on ${url}`;
  if (!services.includes('gateway')) return [listening];
  const place = settings.adminKey ? 'BELAY_ADMIN_KEY' : adminKeyFile(settings);
  const link = signIn
    ? [`Sign in to the console, once and within ${SIGN_IN_MINUTES} minutes: ${url}/#code=${signIn.code}`]
    : [];
  return [listening, ...link, `The admin key is kept in ${place}`];
}
