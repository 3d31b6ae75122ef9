import { ToolError } from 'belay-harness';
import type { Crm } from './database.ts';
import { member, type Member } from './records.ts';

export function requireMember(crm: Crm, memberId: string): Member {
  const row = crm.prepare('SELECT * FROM members WHERE memberId = ?').get(memberId);
  // A ToolError tells Belay that the call surely had no effect.
  if (row === undefined) throw new ToolError(`There is no member ${memberId}.`);
  return member.parse(row);
}
