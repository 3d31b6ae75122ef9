import { WITHDRAW } from '@belay/contracts';
import { SCOPES } from '@belay/policy';
import type { WrittenAgent } from '../folder.ts';
import { MEMORY_TOOLS } from '../memory-tools.ts';
import { checkApprovals } from './approvers.ts';
import { type Catalog, indexByName } from './catalog.ts';
import { checkContext, checkSkills } from './context.ts';
import { checkCel, checkProse } from './expressions.ts';
import { checkExternal } from './external.ts';
import { refuseFields } from './fields.ts';
import { checkGrants } from './grants.ts';
import { checkInputSchema, checkJsonSchema } from './json-schema.ts';
import { checkMask } from './mask.ts';
import { checkModelChoice } from './model-choice.ts';
import { checkNamedPolicies } from './policies.ts';
import { checkRetention } from './retention.ts';
import { checkRunCalls } from './run-calls.ts';
import { checkTimeZone } from './time-zone.ts';
import { checkTriggers } from './triggers.ts';
import { checkUndoing } from './undo.ts';
import { checkWorkflow } from './workflow.ts';
import { checkWorkspace } from './workspace.ts';

export async function checkAgents(catalog: Catalog): Promise<void> {
  indexByName(catalog.folder.agents, 'agent');
  for (const agent of catalog.folder.agents) {
    const { draft, site } = agent;
    checkTimeZone(draft.timezone, site.at('timezone'));
    checkInputSchema(draft.input, site.at('input'));
    checkJsonSchema(draft.output, site.at('output'));
    const sources = checkContext(agent, catalog);
    if (draft.driver === 'mcp_external') checkExternal(agent);
    else await checkModelChoice(agent, sources, catalog);
    const tools = checkGrants(agent, sources, catalog);
    checkNamedPolicies(agent, { sources, tools }, catalog);
    checkProse(draft.instructions, site.at('instructions'), { variables: SCOPES.instructions });
    checkApprovals(agent, tools, catalog);
    checkUndoing(agent, tools, catalog);
    checkRunCalls(agent, catalog);
    checkRetention(agent, catalog);
    checkSkills(agent, catalog);
    checkWorkflow(agent, { sources, tools }, catalog);
    checkTriggers(agent, catalog);
    checkMemory(agent, catalog);
    checkConcurrency(agent, catalog);
    checkThread(agent, catalog);
    checkCel(agent.draft.privacy?.subject, agent.site.at('privacy', 'subject'), { variables: SCOPES.key });
    checkMask(agent, catalog);
    checkWorkspace(agent, catalog.folder.dir);
    if (draft.driver === 'one_shot') {
      refuseFields(
        ['workflow', 'memory'],
        draft,
        site,
        'A one_shot agent gives one answer and calls no tools.',
      );
      if (draft.tools?.length)
        site.at('tools').warn('A one_shot agent is offered no tools.', 'Remove tools.');
    }
  }
}

/** A parent keeps its place while its child runs, so parents could fill every place and wait for each other. */
function checkConcurrency(agent: WrittenAgent, catalog: Catalog): void {
  if (agent.draft.concurrency === undefined) return;
  const childrenOf = ({ draft }: WrittenAgent): WrittenAgent[] =>
    (draft.tools ?? []).flatMap(
      (entry) => catalog.tools.get((typeof entry === 'string' ? entry : entry?.name) ?? '')?.child ?? [],
    );
  const below = new Set(childrenOf(agent));
  for (const child of below) for (const next of childrenOf(child)) below.add(next);
  if (!below.has(agent)) return;
  agent.site
    .at('concurrency')
    .error(
      'This agent can start itself as a child run, which would wait for a place that its own parent holds.',
      'Remove concurrency, or the agent tool that leads back here.',
    );
}

function checkThread({ draft, site }: WrittenAgent, catalog: Catalog): void {
  checkCel(draft.thread?.key, site.at('thread', 'key'), { variables: SCOPES.key });
  if (!draft.thread?.background) return;
  const place = site.at('thread', 'background');
  const own = catalog.tools.get(WITHDRAW);
  if (own)
    place.error(
      `This adds a tool named "${WITHDRAW}", and so does ${own.site.address}.`,
      'Rename the one there.',
    );
  if (draft.driver === 'one_shot')
    place.error('A one_shot agent calls no tools, so none can be pending.', 'Remove background.');
}

function checkMemory({ draft, site }: WrittenAgent, catalog: Catalog): void {
  if (!draft.memory) return;
  const { key, shared = false } = draft.memory;
  if (!site.at('memory').flawed && shared === (key !== undefined)) {
    site
      .at('memory')
      .error(
        shared ? 'Memory takes a key or shared: true, not both.' : 'Memory needs a key or shared: true.',
        "A key such as input.memberId keeps each member's notes apart. Shared notes are in every run's prompt.",
      );
  }
  checkCel(key, site.at('memory', 'key'), { variables: SCOPES.key });
  for (const name of MEMORY_TOOLS) {
    const own = catalog.tools.get(name);
    if (!own) continue;
    site
      .at('memory')
      .error(`Memory adds a tool named "${name}", and so does ${own.site.address}.`, 'Rename the one there.');
  }
  if (draft.autonomy === 'observe') {
    site
      .at('memory')
      .warn(
        'With autonomy observe the agent only reads, so it can save no notes.',
        'Use autonomy propose or act.',
      );
  }
}
