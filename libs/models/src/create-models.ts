import {
  messageOf,
  STAND_IN,
  type Charge,
  type Environment,
  type ModelAnswer,
  type ModelConfig,
  type Prompt,
} from '@belay/contracts';
import { blamesAttachments, nextToWithhold, withholding } from './attachments.ts';
import { withDeadline } from './deadline.ts';
import { FORMATS, requestOf, withCap } from './formats.ts';
import type { CallOptions, Models } from './models.ts';
import { mayRefuseOutput, withOutput } from './output-format.ts';
import { promptFor, withoutRefusedEchoes } from './own-turns.ts';
import { portable } from './portable-prompt.ts';
import { chargeForExchange, estimateUpperUsd, replyLimitsOf } from './price.ts';
import { failureOf, ProblemError, type Problem } from './problem.ts';
import { resolveEndpoint, resolveModel, standInOf, type Endpoint } from './settings.ts';
import { askStandIn, type ImportModule } from './stand-in.ts';
import { habitOf, ThinkFilter, type Habit } from './think-tags.ts';
import type { Send, Transport } from './transport.ts';

export interface ModelsOptions {
  readonly environment: Environment;
  /** Loads a stand-in script. */
  readonly importModule: ImportModule;
}

interface Call extends CallOptions {
  readonly config: ModelConfig;
  readonly prompt: Prompt;
  readonly withheld?: string[];
}

/** The way to one entry's model. */
interface Route {
  readonly endpoint: Endpoint;
  readonly send: Send;
  readonly habit: Habit;
}

export function createModels({ environment, importModule }: ModelsOptions): Models {
  const routes = new WeakMap<ModelConfig, Promise<Route>>();
  let transport: Promise<Transport> | undefined;
  async function openRoute(config: ModelConfig): Promise<Route> {
    const endpoint = resolveEndpoint(config, environment);
    // Undici is slow to import, and neither a stand-in nor a check of the definitions needs it.
    transport ??= import('./transport.ts').then((module) => new module.Transport(environment));
    const habit = habitOf(resolveModel(config, environment), endpoint.host);
    return { endpoint, habit, send: await (await transport).to(config, endpoint) };
  }

  return {
    async complete(config, prompt, { cap, ...options }): Promise<ModelAnswer> {
      const call = { ...options, config: withCap(config, cap), prompt };
      const script = standInOf(config, environment);
      if (script !== undefined) return callStandIn(call, script, importModule);
      try {
        const opening = routes.get(config) ?? openRoute(config);
        routes.set(config, opening);
        const route = await opening;
        const { id } = route.endpoint;
        const answer = await callProvider(
          { ...call, prompt: promptFor(id, portable(prompt)) },
          route,
          environment,
        );
        return { ...answer, endpoint: id };
      } catch (error) {
        const failure = failureOf(`The model entry "${config.name}" in belay.yaml`, problemIn(error));
        return { ok: false, model: resolveModel(config, environment), failure };
      }
    },
    estimateUsd: (config, prompt) => estimateUpperUsd(config, portable(prompt), environment),
    replyLimits: (config) => replyLimitsOf(config, environment),
    async close(): Promise<void> {
      await (await transport)?.close();
    },
  };
}

async function callProvider(call: Call, route: Route, environment: Environment): Promise<ModelAnswer> {
  const { config, signal, withheld } = call;
  const prompt = withholding(call.prompt, withheld);
  const { endpoint, send, habit } = route;
  const model = resolveModel(config, environment);
  const enforcing = withOutput(config, call.output);
  const asked = { model, ...(enforcing && { outputEnforced: true as const }), ...(withheld && { withheld }) };
  const format = FORMATS[config.api];
  const filter = new ThinkFilter(habit, (text) => show(call, text));
  const reader = format.reader(prompt, (text) => filter.push(text));
  const body = requestOf(enforcing ?? config, model, prompt);
  const charge = (): Promise<Charge> =>
    chargeForExchange({ request: body, prompt }, reader, config, environment);
  let sent = false;
  try {
    const exchange = { path: format.path, body, reader, onSend: () => void (sent = true) };
    await withDeadline({ timeoutMs: config.timeoutMs, kind: 'transient', signal }, (onGiveUp) =>
      send(exchange, onGiveUp),
    );
    const reply = filter.end(reader.end());
    return { ok: true, ...asked, reply, charge: await charge() };
  } catch (error) {
    const problem = problemIn(error);
    // A refusal that cost nothing leaves this one attempt. Any other must be charged, so it ends the attempt.
    const isFree = reader.outputBytes === 0 && !reader.usage?.totalTokens;
    const plainer = isFree && plainerCall(call, problem);
    if (plainer) return callProvider(plainer, route, environment);
    const failure = failureOf(`The model ${model} at ${endpoint.host}`, problem, endpoint.secrets);
    if (!sent) return { ok: false, ...asked, failure: { ...failure, unsent: true } };
    const mayHaveWritten = problem.interrupted || reader.usage !== null || reader.outputBytes > 0;
    if (mayHaveWritten) return { ok: false, ...asked, failure, charge: await charge() };
    if (failure.status !== undefined) return { ok: false, ...asked, failure };
    // The other failures that get here are replies past a limit, which were written all the same.
    const dropped = failure.kind === 'transient' && { dropped: true as const };
    return { ok: false, ...asked, failure: { ...failure, ...dropped }, charge: await charge() };
  }
}

/** The call without what the server may have refused. Each has less in it, so the tries come to an end. */
function plainerCall(call: Call, problem: Problem): Call | undefined {
  const { config, output, withheld = [] } = call;
  const prompt = withoutRefusedEchoes(call.prompt, problem);
  if (prompt) return { ...call, prompt };
  const blame = blamesAttachments(problem);
  const more = blame && nextToWithhold(withholding(call.prompt, withheld));
  const fewer = more && { ...call, withheld: [...new Set([...withheld, ...more])] };
  if (fewer && blame === 'surely') return fewer;
  return withOutput(config, output) && mayRefuseOutput(problem) ? { ...call, output: undefined } : fewer;
}

async function callStandIn(call: Call, script: string, importModule: ImportModule): Promise<ModelAnswer> {
  const { config, prompt, signal } = call;
  try {
    const reply = await withDeadline({ timeoutMs: config.timeoutMs, kind: 'setup', signal }, (onGiveUp) => {
      let isGivenUp = false;
      onGiveUp(() => (isGivenUp = true));
      return askStandIn(importModule, script, prompt, {
        onText: (text) => show(call, text),
        isGivenUp: () => isGivenUp,
      });
    });
    return { ok: true, model: STAND_IN, reply, charge: { usage: null, usd: 0 } };
  } catch (error) {
    return { ok: false, model: STAND_IN, failure: failureOf(`The stand-in ${script}`, problemIn(error)) };
  }
}

function show({ onText }: Call, text: string): void {
  try {
    onText?.(text);
  } catch {
    // Live text is a courtesy: a watcher that fails must not cost the run its reply.
  }
}

function problemIn(error: unknown): Problem {
  if (error instanceof ProblemError) return error.problem;
  return { kind: 'permanent', what: 'could not be called', detail: messageOf(error) };
}
