// Which model a run uses, and what its calls cost.
import type { BodyOf, RunEventBody } from '@belay/contracts';
import type { BillingState, ModelState } from './state.ts';

export function evolveModel(model: ModelState, event: RunEventBody, at: number): ModelState {
  switch (event.type) {
    case 'model_selected':
      return { ...model, name: event.model, endpoint: event.endpoint };
    case 'reasoning':
      return { ...model, error: undefined, failures: 0, tries: 0, readyAt: 0 };
    case 'model_failed':
      return failed(model, event, at);
    default:
      return model;
  }
}

function failed(model: ModelState, event: BodyOf<'model_failed'>, at: number): ModelState {
  const { gaveUp, downUntil, returnsTo, kind } = event;
  const givenUp = gaveUp === undefined ? [] : [gaveUp];
  const down = downUntil === undefined ? [] : givenUp.map((use) => ({ use, until: Date.parse(downUntil) }));
  return {
    name: model.name,
    failures: event.attempt,
    readyAt: event.retryAt === undefined ? at : Date.parse(event.retryAt),
    error: event.error,
    tries: gaveUp === undefined ? model.tries + (kind === 'overflow' ? 0 : 1) : 0,
    givenUp: [...model.givenUp, ...givenUp].filter((use) => use !== returnsTo),
    down: [...model.down, ...down].filter(({ use }) => use !== returnsTo),
  };
}

export function evolveBilling(billing: BillingState, event: RunEventBody): BillingState {
  switch (event.type) {
    case 'budget_awaited': {
      const wait = { amount: event.amount, hasTurn: false };
      return { ...billing, wait, waits: billing.waits + 1, round: billing.round + 1 };
    }
    case 'budget_wait_ended':
      return { ...billing, wait: billing.wait && { ...billing.wait, hasTurn: true } };
    case 'model_claimed': {
      const { answerId, hold } = event;
      const claim = { answerId, hold, deadline: Date.parse(event.deadline), usd: undefined };
      return { ...billing, claims: [...billing.claims, claim], wait: undefined, round: billing.round + 1 };
    }
    case 'model_settled': {
      const { answerId, usd } = event;
      return {
        ...billing,
        claims: billing.claims.map((it) => (it.answerId === answerId ? { ...it, usd } : it)),
      };
    }
    case 'run_parked':
      return { ...billing, wait: undefined, round: billing.round + 1 };
    case 'reasoning':
      return { ...billing, wait: undefined, unbilled: { usage: event.usage, usd: event.usd } };
    case 'cost':
      return (event.wasted ?? event.childRunId) === undefined ? { ...billing, unbilled: undefined } : billing;
    default:
      return billing;
  }
}
