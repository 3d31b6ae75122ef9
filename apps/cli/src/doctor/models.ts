import {
  STAND_IN,
  type Bundle,
  type ClockReading,
  type ModelAnswer,
  type ModelConfig,
  type ModelFailure,
  type Prompt,
} from '@belay/contracts';
import { createModuleLoader } from '@belay/definitions';
import { askModelServer, createModels, resolveModel, type Models } from '@belay/models';
import { attempt } from './attempt.ts';
import { fault, ok, skipped, warning, type Checked, type Finding, type Setup } from './finding.ts';

const PROMPT: Prompt = {
  definition: 'doctor',
  system: 'Answer in one word.',
  messages: [{ role: 'user', text: 'Say OK.' }],
  tools: [],
};
/** The least that the Responses API takes. */
const REPLY_TOKENS = 16;
const UNREACHABLE = "See that its server is up, and check the entry's baseUrl and any proxy.";

/** Calls each model that a definition uses, once, as a run would. */
export async function checkModels(
  setup: Setup,
  bundle: Bundle | undefined,
): Promise<Checked<ClockReading[]>> {
  const { settings, environment, services } = setup;
  if (!services.includes('planner')) return { findings: [skipped('Only a planner calls models.')] };
  if (bundle === undefined) return { findings: [skipped('No definitions were read.')] };
  const used = new Map(bundle.definitions.flatMap(({ models }) => models.map((it) => [it.name, it])));
  if (used.size === 0) return { findings: [skipped('No definition uses a model.')] };

  const models = createModels({ environment, importModule: createModuleLoader(settings.definitionsDir) });
  const results = await Promise.all([...used.values()].map((config) => checkModel(setup, models, config)));
  await models.close();
  const clocks = new Map(results.flatMap(({ facts }) => (facts ? [[facts.server, facts]] : [])));
  return { findings: results.flatMap(({ findings }) => findings), facts: [...clocks.values()] };
}

function checkModel(setup: Setup, models: Models, config: ModelConfig): Promise<Checked<ClockReading>> {
  const { environment } = setup;
  const subject = `The model entry "${config.name}"`;
  return attempt(setup, { subject, advice: UNREACHABLE }, async (signal) => {
    if (resolveModel(config, environment) === STAND_IN) {
      const advice = "Give the entry's `model` a value, if this is not a trial.";
      return { findings: [warning(`${subject} names no model, so its stand-in script answers.`, advice)] };
    }
    const answer = await call(models, config, signal);
    if (!answer.ok) return { findings: [judgeFailure(config, answer.failure)] };
    // After the call, since Ollama lists only the models that it has loaded.
    const { window, clock } = await askModelServer(config, environment, signal);
    const findings = [ok(`${subject} answers, as ${answer.model}.`), ...judgeWindow(config, window)];
    return { findings, facts: clock };
  });
}

async function call(models: Models, config: ModelConfig, signal: AbortSignal): Promise<ModelAnswer> {
  const { fields = [] } = (await models.replyLimits(config)) ?? {};
  const cap = Object.fromEntries(fields.map((field) => [field, REPLY_TOKENS]));
  const answer = await models.complete(config, PROMPT, { signal, cap });
  // So low a cap may be what was refused, as it is beside a larger budget for thinking. A refusal costs nothing.
  const refused = !answer.ok && [400, 422].includes(answer.failure.status ?? 0);
  return refused ? models.complete(config, PROMPT, { signal }) : answer;
}

function judgeFailure({ name }: ModelConfig, failure: ModelFailure): Finding {
  const { kind, status, message } = failure;
  if (status === 429 && kind === 'transient')
    return warning(message, "Runs wait and try again. If it lasts, raise the provider's limit for this key.");
  return fault(message, adviceFor(`models.${name}`, failure));
}

function adviceFor(entry: string, { kind, status }: ModelFailure): string {
  if (kind === 'setup') return `Mend ${entry} in belay.yaml, or its variables where the planner runs.`;
  if (status === 401 || status === 403) return `Check ${entry}.apiKey, and that the key may use this model.`;
  if (status === 402 || status === 429) return 'Add credit to the account.';
  if (status === 404) return `Check ${entry}.model, and its baseUrl, which for most servers ends in /v1.`;
  return kind === 'transient' ? UNREACHABLE : `Check the model, baseUrl, api and params of ${entry}.`;
}

function judgeWindow({ name, contextWindow }: ModelConfig, window: number | undefined): Finding[] {
  if (window === undefined) return [];
  const served = `Ollama gives "${name}" a window of ${window} tokens`;
  const advice = `Set models.${name}.contextWindow to ${window}, or start Ollama with a larger OLLAMA_CONTEXT_LENGTH.`;
  if (contextWindow === undefined)
    return [warning(`${served} and cuts longer prompts, but the entry has no contextWindow.`, advice)];
  if (contextWindow > window)
    return [fault(`${served} and cuts longer prompts, but its contextWindow is ${contextWindow}.`, advice)];
  return [ok(`${served}, which holds its contextWindow.`)];
}
