import { defineTool, z } from 'belay-harness';
import { withCrm, type Crm } from '../crm/database.ts';
import { campaign, copy, segment, type Segment } from '../crm/records.ts';

const CONDITIONS: Record<Segment, string> = {
  silver: "tier = 'silver'",
  gold: "tier = 'gold'",
  platinum: "tier = 'platinum'",
  lapsed: 'daysInactive >= 60',
  dormant: 'daysInactive >= 365',
  everyone: 'TRUE',
};

function reachOf(crm: Crm, name: Segment): number {
  const count = `SELECT count(*) FROM members WHERE consented AND NOT frozen AND ${CONDITIONS[name]}`;
  return z.int().parse(crm.prepare(count).pluck().get());
}

export const measureSegment = defineTool({
  name: 'measure_segment',
  description: 'Count the members of a segment whom a campaign would reach: those who agreed to offers.',
  scope: 'members:read',
  effect: 'read',
  input: z.object({ segment }),
  execute: (args) => withCrm((crm) => ({ segment: args.segment, reach: reachOf(crm, args.segment) })),
});

const INSERT_CAMPAIGN = `
  INSERT INTO campaigns (campaignId, segment, reach, subject, body, idempotencyKey)
  VALUES ('CMP-' || (SELECT count(*) + 1 FROM campaigns), :segment, :reach, :subject, :body, :idempotencyKey)
  ON CONFLICT (idempotencyKey) DO NOTHING`;

export const sendCampaign = defineTool({
  name: 'send_campaign',
  description: 'Queue one message for the members of a segment who agreed to offers.',
  scope: 'campaigns:write',
  effect: 'idempotent',
  ref: 'result.campaignId',
  input: copy.extend({ segment }),
  execute: (args, { idempotencyKey }) =>
    withCrm((crm) => {
      crm.prepare(INSERT_CAMPAIGN).run({ ...args, reach: reachOf(crm, args.segment), idempotencyKey });
      return campaign.parse(
        crm.prepare('SELECT * FROM campaigns WHERE idempotencyKey = ?').get(idempotencyKey),
      );
    }),
});
