import {
  runEvent,
  runIdOf,
  type DefinitionVersion,
  type Refusal,
  type RefusalCode,
  type RunEvent,
  type RunEventBody,
  type RunEventType,
} from '@belay/contracts';
import { expect } from 'vitest';
import { EMPTY_HEAD, chain } from '../log/chain.ts';
import { refsToRestore } from '../log/spill.ts';
import type { RunCommand } from '../run/commands.ts';
import { decide } from '../run/decide.ts';
import { due, type Work } from '../run/due.ts';
import { evolve } from '../run/evolve.ts';
import { allCalls, initialRun, type Call, type RunState } from '../run/state.ts';
import { pin } from './definition.ts';

/** A Monday at noon, and a multiple of 64, so that a retry decided then has no jitter. */
export const START = Date.parse('2026-03-02T12:00:00Z');

/** The time `ms` after `START`, as events write it. */
export function at(ms: number): string {
  return new Date(START + ms).toISOString();
}

/** Something that happens to a run: a command, made from the run as it then is. One that gives none only takes time. */
export type Step = (run: Scenario) => RunCommand | void;

/** An event's type alone, or the whole event. */
export type Expected = RunEventType | ({ type: RunEventType } & Record<string, unknown>);

/** Fields that only tie an event to its place. They are compared where a spec names them. */
const TIES = [
  'callId',
  'tool',
  'attempt',
  'step',
  'answerId',
  'approvalId',
  'claimant',
  'idempotencyKey',
  'definition',
  'judgedAt',
  'use',
  'promptHash',
];

/** One run, driven through `decide`. Its state is folded from events as the store would give them back. */
export class Scenario {
  readonly events: RunEvent[] = [];
  readonly contents = new Map<string, string>();
  state: RunState;
  now = START;

  constructor(pinned: DefinitionVersion = pin(), intentId = 'intent-1') {
    this.state = initialRun(runIdOf(pinned.definition.name, intentId), pinned);
  }

  /** What happened before. A step that is refused or changes nothing is a mistake in the spec. */
  given(...steps: (Step | Step[])[]): this {
    for (const step of steps.flat()) {
      const command = step(this);
      if (!command) continue;
      const decided = this.execute(command);
      if (!Array.isArray(decided))
        throw new Error(`The given ${command.type} was refused: ${decided.message}`);
      if (decided.length === 0) throw new Error(`The given ${command.type} changed nothing.`);
    }
    return this;
  }

  when(step: Step) {
    const command = step(this);
    if (!command) throw new Error('This step gives no command.');
    const decided = this.execute(command);
    return {
      /** Exactly these events, in this order. */
      // oxlint-disable-next-line unicorn/no-thenable -- given, when, then; nothing here is awaited
      then: (...expected: Expected[]): this => {
        expect(
          Array.isArray(decided) ? decided.map((it, index) => shown(it, expected[index])) : decided,
        ).toEqual(expected);
        return this;
      },
      thenNothing: (): this => {
        expect(decided).toEqual([]);
        return this;
      },
      thenRefused: (code: RefusalCode, words = ''): this => {
        expect(decided).toEqual({ code, message: expect.stringContaining(words), retryable: false });
        return this;
      },
    };
  }

  execute(command: RunCommand): RunEventBody[] | Refusal {
    const decided = decide(this.state, command, this.now);
    if ('code' in decided) return decided;
    for (const body of decided.events) this.#store(body);
    return decided.events;
  }

  /** The run's calls are numbered from 0, across its steps. -1 is the latest. */
  call(index = -1): Call {
    const call = allCalls(this.state).at(index);
    if (call === undefined) throw new Error(`The run has no call ${index}.`);
    return call;
  }

  due(): Work[] {
    return due(this.state, this.now);
  }

  /** What the model is told of its calls. */
  answers(): string[] {
    return this.state.messages.filter(({ role }) => role === 'tool').map(({ text }) => text);
  }

  #store(body: RunEventBody): void {
    const stamp = { runId: this.state.summary.runId, definitionVersion: this.state.pinned.version };
    const chained = chain(body, stamp, this.events.at(-1) ?? EMPTY_HEAD, new Date(this.now).toISOString());
    for (const { hash, json } of chained.contents) this.contents.set(hash, json);
    const event = runEvent.parse(JSON.parse(chained.json));
    const whole = refsToRestore(event).map(([field, { hash }]) => [
      field,
      JSON.parse(this.contents.get(hash)!),
    ]);
    this.events.push(event);
    this.state = evolve(this.state, { ...event, ...Object.fromEntries(whole) });
  }
}

function shown(event: RunEventBody, expected: Expected | undefined): unknown {
  if (typeof expected !== 'object') return event.type;
  return Object.fromEntries(
    Object.entries(event).filter(([field]) => field in expected || !TIES.includes(field)),
  );
}

export function runOf(...sketch: Parameters<typeof pin>): Scenario {
  return new Scenario(pin(...sketch));
}

/** A run of the plain `shop` definition. */
export function given(...steps: (Step | Step[])[]): Scenario {
  return new Scenario().given(...steps);
}

export function containing(words: string): unknown {
  return expect.stringContaining(words);
}
