// What people do: publish, ask, approve, cancel, halt, revoke and rebuild.
import {
  RefusedError,
  sha256,
  type Decision,
  type EventOf,
  type ModelCall,
  type ReplyOf,
  type RequestName,
  type RequestOf,
  type RunEvent,
} from '@belay/contracts';
import type { Cluster } from './cluster.ts';
import { bundleOf, type Shape } from './definitions.ts';
import type { History } from './history.ts';
import { later } from './later.ts';
import type { Plans } from './outside.ts';
import { answer, needsPeople } from './people.ts';
import { payAcrossMidnight } from './windows.ts';
import type { World } from './world.ts';
import { runIdFor } from './naming.ts';

export interface Stage {
  readonly world: World;
  readonly history: History;
  readonly cluster: Cluster;
  readonly shape: Shape;
}

export type Ask = <Name extends RequestName>(
  name: Name,
  request: RequestOf<Name>,
) => Promise<ReplyOf<Name> | undefined>;

const actor = { name: 'operator', keyId: 'admin' };
/** Each seed keeps to one, so that some meet the same tool's rare paths many times. */
const TOOL_MIXES = [['pay'], ['pay', 'send'], ['pay', 'send', 'upsert', 'look'], ['upsert', 'send']];
const HALTS = [
  {},
  { definition: 'shop' },
  { definition: 'helper' },
  { tool: 'pay' },
  { tool: 'send', definition: 'shop' },
];

export class Workload {
  readonly #stage: Stage;
  readonly #plans: Plans;
  /** Each strikes once, just as a run passes through a moment that random timing would seldom hit. */
  readonly #ambushes = new Map<RunEvent['type'], (runId: string) => Promise<unknown>>();
  readonly #tools: readonly string[];
  /** Whether the person answers at once, and never waits for a tool to finish. */
  readonly #hurried: boolean;

  constructor(stage: Stage, plans: Plans) {
    this.#stage = stage;
    this.#plans = plans;
    this.#tools = needsPeople(stage.shape) ? ['pay'] : stage.world.random.pick(TOOL_MIXES);
    this.#hurried = stage.world.random.chance(0.3);
    stage.history.onRunEvent = (event) => this.#react(event);
  }

  async begin(): Promise<void> {
    const { world, cluster, shape } = this.#stage;
    const { random } = world;
    await this.#ask('publish', { bundle: bundleOf(shape, 1), actor });
    const grant = { name: 'customer', scopes: ['runs:write'] };
    const { keyId } = (await this.#ask('create_key', { grant, keyHash: sha256('customer'), actor }))!;
    if (shape.paysEarly) await payAcrossMidnight(this.#stage, this.#plans);
    world.beginFaults();

    const anyone = () => (random.chance(0.5) ? { name: grant.name, keyId } : actor);
    const threadOwner = anyone();
    const threaded = shape.background || random.chance(shape.confirms ? 0.7 : 0.3);
    for (let left = random.between(2, 4); left > 0; left--) {
      const plan = this.#plan(true);
      const thread = threaded && random.chance(0.7) ? 'thread' : undefined;
      const requester = thread ? threadOwner : anyone();
      this.#sometime(1500, () => this.#submit(plan, thread, requester));
      if (random.chance(0.1)) this.#sometime(6000, () => this.#cancel(runIdFor('shop', plan)));
    }
    if (random.chance(0.2)) this.#sometime(3000, () => this.#halt());
    if (shape.trigger && random.chance(0.5)) this.#sometime(2000, () => this.#halt({ definition: 'shop' }));
    if (random.chance(0.3)) this.#ambushes.set('permission_check', () => this.#halt());
    if (random.chance(0.3)) this.#ambushes.set('tool_called', (runId) => this.#cancel(runId));
    if (random.chance(0.15)) this.#sometime(4000, () => this.#revoke(keyId));
    if (random.chance(0.3))
      this.#sometime(2000, () => this.#ask('publish', { bundle: bundleOf(shape, 2), actor }));
    if (random.chance(0.15)) this.#sometime(6000, () => this.#ask('start_rebuild', {}));
    for (let wipes = random.pick([0, 0, 0, 1, 2]); wipes > 0; wipes--)
      this.#sometime(10_000, async () => cluster.bus.wipe(random.between(10, 2000)));
  }

  #react(event: RunEvent): void {
    if (event.type === 'approval_requested')
      this.#sometime(this.#hurried ? 100 : 3000, () => this.#decide(event));
    if (event.type === 'call_pending' && this.#stage.world.random.chance(0.6))
      this.#sometime(1500, () => this.#withdraw(event));
    const ambush = this.#ambushes.get(event.type);
    if (ambush === undefined || this.#stage.world.random.chance(0.5)) return;
    this.#ambushes.delete(event.type);
    this.#sometime(5, () => ambush(event.runId));
  }

  #plan(mayDelegate: boolean): string {
    const { random } = this.#stage.world;
    const call = (): ModelCall =>
      mayDelegate && random.chance(0.12)
        ? { tool: 'delegate', args: { intent: this.#plan(false) } }
        : { tool: random.pick(this.#tools), args: { amount: this.#amount() } };
    // Few calls need a review by chance, and only those that wait for a person go to the background.
    const reviewed = (): ModelCall => ({ tool: 'pay', args: { amount: random.between(6, 8) } });
    const steps = Array.from({ length: mayDelegate ? random.between(1, 2) : 1 }, () =>
      Array.from({ length: random.between(1, 2) }, () =>
        this.#stage.shape.background && random.chance(0.5) ? reviewed() : call(),
      ),
    );
    const name = `plan-${this.#plans.size + 1}`;
    this.#plans.set(name, steps);
    return name;
  }

  #amount(): number {
    const { world, shape } = this.#stage;
    return needsPeople(shape) ? world.random.between(5, 8) : world.random.between(1, 9);
  }

  async #submit(
    plan: string,
    thread: string | undefined,
    requester: RequestOf<'submit'>['actor'],
  ): Promise<void> {
    const { history } = this.#stage;
    const summary = await this.#ask('submit', {
      intent: { definition: 'shop', id: plan, intent: plan, thread },
      actor: requester,
    });
    if (summary)
      history.accepted.push({ summary, stored: history.runs.has(summary.runId), answered: history.moment() });
    else if (!history.erased.has(runIdFor('shop', plan)))
      history.surprises.push(`The intent ${plan} was refused.`);
  }

  #cancel(runId: string): Promise<unknown> {
    this.#stage.history.cancelled.add(runId);
    return this.#ask('cancel', { runId, actor });
  }

  /** The customer writes "No, wait", and the model obeys. */
  #withdraw({ runId, callId }: EventOf<'call_pending'>): Promise<void> {
    const { thread, requester, keyId } = this.#stage.history.startOf(runId);
    const plan = `plan-${this.#plans.size + 1}`;
    this.#plans.set(plan, [[{ tool: 'withdraw', args: { callId } }]]);
    return this.#submit(plan, thread!, { name: requester, keyId });
  }

  async #halt(halt = this.#stage.world.random.pick(HALTS)): Promise<void> {
    const { world } = this.#stage;
    const { haltId } = (await this.#ask('place_halt', { halt, actor }))!;
    this.#confirm(haltId);
    if (world.random.chance(0.85)) this.#sometime(8000, () => this.#ask('lift_halt', { haltId, actor }));
  }

  async #revoke(keyId: string): Promise<void> {
    await this.#ask('revoke_key', { keyId, actor });
    this.#confirm(keyId);
  }

  #confirm(id: string): void {
    const { history } = this.#stage;
    const stop = history.stops.get(id);
    if (stop) stop.confirmed = history.moment();
    else history.surprises.push(`${id} was confirmed, but not stored.`);
  }

  /** A person looks at the tool's own records. Some do so before it has finished, and some never answer. */
  async #decide(request: EventOf<'approval_requested'>): Promise<void> {
    const { runId, approvalId, callId, kind, tool } = request;
    const { world, history } = this.#stage;
    const { random } = world;
    if (random.chance(0.1)) return;
    const inFlight = () => history.attemptsAt(callId).filter((start) => start.inFlight);
    const hasty = this.#hurried || random.chance(0.3);
    while (inFlight().length > 0) {
      if (hasty) break;
      await world.sleep(500);
    }
    const landed = history.attemptsAt(callId).some((start) => start.landed ?? start.inherited);
    const truthful = landed ? 'happened' : 'retry';
    const choices: Decision[] =
      kind !== 'uncertain' ? ['approve', 'approve', 'approve', 'reject'] : [truthful, truthful, 'abandon'];
    const decision = random.pick(choices);
    const edits =
      kind === 'review' &&
      decision === 'approve' &&
      tool === 'pay' &&
      random.chance(this.#stage.shape.confirms ? 0.6 : 0.25);
    const force = decision === 'retry' && inFlight().length > 0 && random.chance(0.4);
    const made = { callId, decision, force, made: history.moment() };
    const overlooked = decision === 'retry' ? inFlight() : [];
    history.decisions.push(made);
    const args = edits ? { amount: this.#amount() } : undefined;
    await answer(this.#stage, this.#ask.bind(this), request, { decision, args, force }).catch(
      (error: unknown) => {
        if (!edits || !(error instanceof RefusedError) || !error.message.includes('still pending'))
          throw error;
        // An edit that would be denied approves nothing.
        if (!request.quorums) history.decisions.splice(history.decisions.indexOf(made), 1);
      },
    );
    const stored = history.all(runId, 'approval_decided').find((it) => it.approvalId === approvalId);
    if (stored && !stored.notBefore) for (const start of overlooked) start.misjudged = true;
  }

  #sometime(withinMs: number, act: () => Promise<unknown>): void {
    later(this.#stage, this.#stage.world.random.between(0, withinMs), act);
  }

  /** Asks until a ledger answers. Undefined if the answer is that there is no such thing, or no longer. */
  async #ask<Name extends RequestName>(
    name: Name,
    request: RequestOf<Name>,
  ): Promise<ReplyOf<Name> | undefined> {
    try {
      return await this.#stage.cluster.client.ask(name, request, { patienceMs: Infinity });
    } catch (error) {
      if (error instanceof RefusedError && ['not_found', 'conflict', 'gone'].includes(error.refusal.code))
        return undefined;
      throw error;
    }
  }
}
