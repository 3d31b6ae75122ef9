import {
  LEDGER_KINDS,
  named,
  suggest,
  type Bundle,
  type Definition,
  type ModelConfig,
  type ToolSpec,
} from '@belay/contracts';
import { SCOPES, validateAgainst, validateMasked } from '@belay/policy';
import { checkCel, checkText } from '../checks/expressions.ts';
import type { Site } from '../report.ts';
import type { WrittenCase } from '../schemas/eval-case.ts';

interface Surroundings {
  readonly agent: string;
  readonly bundle: Bundle;
  readonly models: readonly ModelConfig[];
}

const OF_A_CALL = { variables: ['args'] } as const;

/** The entry that a case names for a part, or else the one called after the part, or else the default. */
export function modelFor(
  part: 'judge' | 'customer',
  written: string | undefined,
  models: readonly ModelConfig[],
): ModelConfig | undefined {
  return written === undefined ? (named(models, part) ?? named(models, 'default')) : named(models, written);
}

export function checkAlone({ turns, customer, tools, answers }: WrittenCase, site: Site): void {
  if (turns.length === 0 && !customer) site.error('The case says nothing.', 'Give it turns, or a customer.');
  checkText(tools, site.at('tools'), OF_A_CALL);
  for (const [index, { when, result, error }] of answers.entries()) {
    const answer = site.at('answers', index);
    if ((result === undefined) === (error === undefined))
      answer.error('An answer has either a result or an error.');
    checkCel(when, answer.at('when'), OF_A_CALL, 'bool');
    checkText(result, answer.at('result'), OF_A_CALL);
  }
}

export function checkAgainstFolder(written: WrittenCase, site: Site, around: Surroundings): void {
  const { agent, bundle, models } = around;
  const definition = named(bundle.definitions, agent);
  if (definition === undefined) {
    const agents = bundle.definitions.map(({ name }) => name);
    return site.error(`The case's folder is named after no agent: "${agent}".`, suggest(agent, agents));
  }
  const validate = definition.privacy?.mask?.length ? validateMasked : validateAgainst;
  const problem = definition.input && validate(definition.input, written.input);
  if (problem) site.at('input').error(`The input does not fit the schema of ${agent}: ${problem}`);
  checkTurns(written, site, definition);
  checkTools(written, site, toolsReachedBy(definition, bundle));

  const checkModel = (part: 'judge' | 'customer', name: string | undefined, at: Site): void => {
    if (modelFor(part, name, models)) return;
    const names = models.map((it) => it.name);
    at.error(`belay.yaml has no model named "${name ?? part}".`, suggest(name ?? part, names));
  };
  if (written.customer) checkModel('customer', written.customer.model, site.at('customer', 'model'));
  const place = { variables: SCOPES.check, sources: (definition.context ?? []).map(({ name }) => name) };
  for (const [index, item] of written.expect.entries()) {
    if (typeof item === 'string') checkCel(item, site.at('expect', index), place, 'bool');
    else checkModel('judge', item.model, site.at('expect', index, 'model'));
  }
}

function checkTurns({ turns, customer }: WrittenCase, site: Site, { name, driver }: Definition): void {
  const takesCalls = driver === 'mcp_external';
  const takes = takesCalls ? 'calls, written as { tool, args }' : 'messages, written as text';
  const misfit = `The agent ${name} takes only ${takes}.`;
  for (const [index, turn] of turns.entries())
    if ((typeof turn === 'string') === takesCalls) site.at('turns', index).error(misfit);
  if (customer && takesCalls) site.at('customer').error(misfit);
}

/** Its own, and those of every agent that it can start. */
function toolsReachedBy(first: Definition, { definitions }: Bundle): ToolSpec[] {
  const reached = new Set([first]);
  for (const { tools } of reached) {
    for (const { connection } of tools) {
      const child = connection.kind === 'agent' && named(definitions, connection.definition);
      if (child) reached.add(child);
    }
  }
  return [...reached].flatMap(({ tools }) => tools);
}

function checkTools({ tools, answers, allow }: WrittenCase, site: Site, known: readonly ToolSpec[]): void {
  const kindOf = (name: string, at: Site): string => {
    const tool = named(known, name);
    // Only a warning, since the version that a case is compared against may have the tool.
    if (!tool)
      at.warn(`The agent has no tool named "${name}".`, suggest(name, new Set(known.map((it) => it.name))));
    return tool?.connection.kind ?? '';
  };
  const answered = [
    ...Object.keys(tools).map((name) => [name, site.at('tools', name)] as const),
    ...answers.map(({ tool }, index) => [tool, site.at('answers', index, 'tool')] as const),
  ];
  for (const [name, at] of answered) {
    if (['memory', 'skill', 'withdraw'].includes(kindOf(name, at)))
      at.error(`Belay itself performs ${name}, on the trial's own store.`, 'Remove the answer.');
  }
  for (const [index, name] of allow.entries()) {
    const at = site.at('allow', index);
    const kind = kindOf(name, at);
    if (kind === 'wait')
      at.error('A trial cannot wait.', `Give ${name} an answer, such as { arrived: false }.`);
    else if (LEDGER_KINDS.includes(kind))
      at.error(`${name} needs no leave, since it stays inside the trial.`, 'Remove it.');
    else if (Object.hasOwn(tools, name))
      at.error(`${name} is never called, since tools answers all its calls.`, 'Remove one of the two.');
  }
}
