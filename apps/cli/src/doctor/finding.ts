import type { Environment } from '@belay/contracts';
import type { ServiceName, Settings } from '../runtime/settings.ts';

/** The process that is examined: what `belay serve` would start here. */
export interface Setup {
  readonly settings: Settings;
  readonly environment: Environment;
  readonly services: readonly ServiceName[];
  /** For each check. */
  readonly timeoutMs: number;
}

export type Finding =
  | { readonly status: 'ok' | 'skipped'; readonly message: string }
  | { readonly status: 'warning' | 'fault'; readonly message: string; readonly advice: string };

/** What one check found, and what it learned that later checks need. */
export interface Checked<Facts> {
  readonly findings: readonly Finding[];
  readonly facts?: Facts | undefined;
}

export const ok = (message: string): Finding => ({ status: 'ok', message });
export const skipped = (message: string): Finding => ({ status: 'skipped', message });
export const warning = (message: string, advice: string): Finding => ({ status: 'warning', message, advice });
export const fault = (message: string, advice: string): Finding => ({ status: 'fault', message, advice });
