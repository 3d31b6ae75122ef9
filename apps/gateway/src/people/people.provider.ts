import { LedgerClient, PLATFORM, type Platform } from '@belay/service';
import type { Provider } from '@nestjs/common';
import { GATEWAY_OPTIONS, type GatewayOptions } from '../options.ts';
import type { People } from './people.ts';

export const PEOPLE = Symbol('People');

/** Null without an issuer, and the libraries for OpenID Connect are then never loaded. */
export type OptionalPeople = People | null;

export const peopleProvider: Provider = {
  provide: PEOPLE,
  inject: [GATEWAY_OPTIONS, PLATFORM, LedgerClient],
  async useFactory(
    options: GatewayOptions,
    platform: Platform,
    ledger: LedgerClient,
  ): Promise<OptionalPeople> {
    return options.oidc
      ? new (await import('./people.ts')).People(options.oidc, options, platform, ledger)
      : null;
  },
};
