import type { RequestController } from '@belay/service';
import type { Type } from '@nestjs/common';
import type { Provider } from '../wiring.ts';

/** What a role does in the background. Until `start`, a ledger only answers requests. */
export interface RoleService {
  /** Runs before the ledger answers anyone. */
  open?(): void;
  start(): void;
  /** Leaves further messages and firings for other ledgers. */
  stopIntake?(): Promise<void>;
  stop(): Promise<void>;
  readonly problem?: string | undefined;
}

/** A share of the ledger's work that can run in a process of its own. */
export interface Role {
  /** Only these modules, and those that they import, are built. */
  readonly imports: readonly Type[];
  /** The requests that it answers. They are listed here so that importing a module serves none. */
  readonly controllers: readonly RequestController[];
  readonly service?: Provider<RoleService>;
}
