import { messageOf, subjectProblem } from '@belay/contracts';
import { SCOPES } from '@belay/policy';
import { Cron } from 'croner';
import type { TriggerDraft, WrittenAgent } from '../folder.ts';
import type { Site } from '../report.ts';
import { checkFit } from './arguments.ts';
import { type Catalog, entriesAt } from './catalog.ts';
import { checkCel, checkNamedRead, checkText } from './expressions.ts';
import { checkOneOf, refuseFields } from './fields.ts';

const CRON_FIX =
  'Write minute, hour, day, month and weekday, such as "0 9 * * 1-5"; a sixth field, seconds, goes first.';

export function checkTriggers(agent: WrittenAgent, catalog: Catalog): void {
  for (const { draft, site } of entriesAt(agent.draft.triggers, agent.site.at('triggers'))) {
    checkOneOf('A trigger', ['schedule', 'subject'], draft, site);
    const hasItems = draft.forEach !== undefined || site.at('forEach').flawed;
    checkText(draft.intent, site.at('intent'), { variables: hasItems ? SCOPES.item : SCOPES.trigger });
    checkText(draft.input, site.at('input'), { variables: SCOPES.trigger });
    if (draft.forEach) checkForEach(draft.forEach, site.at('forEach'), catalog);

    if (draft.subject !== undefined) {
      const problem = subjectProblem(draft.subject);
      if (problem !== undefined)
        site.at('subject').error(problem, 'Write it like orders.created or orders.*.');
      checkCel(draft.id, site.at('id'), { variables: SCOPES.trigger });
    } else if (draft.schedule !== undefined) {
      checkSchedule(draft.schedule, site.at('schedule'), agent);
      refuseFields(['id'], draft, site, 'A schedule has no message to identify.');
      if (hasItems || !agent.draft.input || agent.site.at('input').flawed) continue;
      checkFit(draft.input ?? {}, agent.draft.input, site.at('input'), `agent ${agent.draft.name ?? ''}`);
    }
  }
}

function checkForEach(draft: NonNullable<TriggerDraft['forEach']>, site: Site, catalog: Catalog): void {
  checkNamedRead(draft, site, { variables: SCOPES.trigger }, catalog);
  checkCel(draft.items, site.at('items'), { variables: SCOPES.items });
  checkCel(draft.id, site.at('id'), { variables: SCOPES.item });
  checkText(draft.input, site.at('input'), { variables: SCOPES.item });
}

function checkSchedule(schedule: string, site: Site, agent: WrittenAgent): void {
  // Croner also takes nicknames and a year, and reads anything with a colon as one date.
  if (![5, 6].includes(schedule.trim().split(/\s+/).length) || schedule.includes(':')) {
    site.error('This is not a cron pattern of five or six fields.', CRON_FIX);
    return;
  }
  const timezone = (agent.site.at('timezone').flawed ? undefined : agent.draft.timezone) ?? 'UTC';
  try {
    if (new Cron(schedule, { timezone }).nextRun() === null)
      site.error('This schedule never fires.', 'Check its day and month.');
  } catch (error) {
    site.error(`This is not a cron pattern: ${messageOf(error).replace(/^CronPattern: /, '')}`, CRON_FIX);
  }
}
