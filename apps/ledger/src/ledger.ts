import { messageOf, type LedgerRole } from '@belay/contracts';
import { Views } from '@belay/projections';
import { controllerFor, type Platform } from '@belay/service';
import { Module, type DynamicModule } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Background } from './background.ts';
import { ControlApi } from './control/control-api.ts';
import { Control } from './control/control.ts';
import { DefinitionApi } from './definitions/definition-api.ts';
import { RefusedEdits } from './definitions/refused-edits.ts';
import { Ownership } from './dispatch/ownership.ts';
import { Retention } from './erasure/retention.ts';
import { KeyApi } from './keys/key-api.ts';
import { NoteApi } from './memory/note-api.ts';
import { rolesOf, type LedgerOptions } from './options.ts';
import { Outbox } from './outbox/outbox.ts';
import { ProjectionFiles } from './projections/projection-files.ts';
import { PROJECTOR_ROLE } from './roles/projector.role.ts';
import { RELAY_ROLE } from './roles/relay.role.ts';
import type { Role, RoleService } from './roles/role.ts';
import { RUNS_ROLE } from './roles/runs.role.ts';
import { RunApi } from './runs/run-api.ts';
import { Restores } from './seals/restores.ts';
import { SealsModule } from './seals/seals.module.ts';
import { OPTIONS, StoreModule } from './store/store.module.ts';
import { Triggers } from './triggers/triggers.ts';
import type { Token } from './wiring.ts';
import { WorkerApi } from './work/worker-api.ts';

const ROLES: Readonly<Record<LedgerRole, Role>> = {
  runs: RUNS_ROLE,
  projector: PROJECTOR_ROLE,
  relay: RELAY_ROLE,
};

/** Finds what the modules provide. */
export interface Container {
  get<Value>(token: Token<Value>): Value;
}

@Module({})
class LedgerModule {}

@Module({})
class LedgerRequestsModule {}

function nestContainer(root: DynamicModule): Promise<Container> {
  // oxlint-disable-next-line no-unsafe-class-instance-assignment -- Nest declares its options as a class
  return NestFactory.createApplicationContext(root, { logger: false, abortOnError: false });
}

/** The modules of some roles, built on one store. It has a container of its own, so that it opens before anything listens. */
export class Ledger {
  readonly #container: Container;
  readonly #roles: readonly Role[];
  readonly #services: readonly RoleService[];

  private constructor(container: Container, roles: readonly Role[]) {
    this.#container = container;
    this.#roles = roles;
    this.#services = roles.flatMap(({ service }) => (service ? [container.get(service.provide)] : []));
  }

  static async open(platform: Platform, options: LedgerOptions, build = nestContainer): Promise<Ledger> {
    const roles = rolesOf(options).map((name) => ROLES[name]);
    const container = await build({
      module: LedgerModule,
      imports: [
        await StoreModule.open(platform, options),
        SealsModule,
        ...roles.flatMap(({ imports }) => imports),
      ],
      providers: roles.flatMap(({ service }) => service ?? []),
    });
    const ledger = new Ledger(container, roles);
    await container.get(Control).read();
    await container.get(Restores).checkAtOpen((options.signing ?? options.savedSealFile)?.readSavedSeal());
    for (const service of ledger.#services) service.open?.();
    return ledger;
  }

  /** The controllers of its roles, for the application that serves them. */
  get module(): DynamicModule {
    const controllers = this.#roles.flatMap((role) => role.controllers);
    const providers = controllers.map(({ api }) => ({ provide: api, useValue: this.get(api) }));
    return {
      module: LedgerRequestsModule,
      controllers: this.has('runs') ? [...controllers, HealthController] : controllers,
      providers: [...providers, { provide: Ledger, useValue: this }],
    };
  }

  has(role: LedgerRole): boolean {
    return rolesOf(this.get(OPTIONS)).includes(role);
  }

  /** Undefined without the role `runs`. */
  get ownedPartitions(): number | undefined {
    return this.has('runs') ? this.get(Ownership).partitions().length : undefined;
  }

  /** Throws if none of its roles needs what `token` names. */
  get<Value>(token: Token<Value>): Value {
    return this.#container.get(token);
  }

  get runs(): RunApi {
    return this.get(RunApi);
  }

  get workers(): WorkerApi {
    return this.get(WorkerApi);
  }

  get definitions(): DefinitionApi {
    return this.get(DefinitionApi);
  }

  get refusedEdits(): RefusedEdits {
    return this.get(RefusedEdits);
  }

  get control(): ControlApi {
    return this.get(ControlApi);
  }

  get keys(): KeyApi {
    return this.get(KeyApi);
  }

  get notes(): NoteApi {
    return this.get(NoteApi);
  }

  get triggers(): Triggers {
    return this.get(Triggers);
  }

  get retention(): Retention {
    return this.get(Retention);
  }

  get outbox(): Outbox {
    return this.get(Outbox);
  }

  get views(): Views {
    return this.get(Views);
  }

  /** Starts moving stored runs on, taking intents, and sending from the outbox. Until then the ledger only answers. */
  start(): void {
    for (const service of this.#services) service.start();
  }

  /** Leaves further intents, outcomes and firings for other ledgers. */
  async stopIntake(): Promise<void> {
    await Promise.all(this.#services.flatMap((service) => service.stopIntake?.() ?? []));
  }

  async problems(): Promise<string[]> {
    const store = await this.get(Control)
      .read()
      .then(() => undefined, messageOf);
    const lagging = store === undefined ? await this.get(ProjectionFiles).problems() : [];
    const ofRoles = this.#services.map(({ problem }) => problem);
    const bus = this.get(OPTIONS).publicSide?.bus.problem();
    return [store, ...lagging, ...ofRoles, bus].filter((problem) => problem !== undefined);
  }

  async close(): Promise<void> {
    this.get(Restores).close();
    await this.stopIntake();
    for (const service of this.#services) await service.stop();
    await this.get(Background).finish();
    await this.get(ProjectionFiles).close();
  }
}

/** Other processes take their readiness from a ledger that can move runs on. */
const HealthController = controllerFor(Ledger, { read_problems: (ledger) => ledger.problems() });
