import type { ClockReading } from '@belay/contracts';
import { formatElapsed } from '../views/format.ts';
import { fault, ok, skipped, warning, type Finding } from './finding.ts';

/** How far apart the simulator sets clocks. Deadlines and leases are not known to hold beyond it. */
const TOLERANCE_MS = 2000;
const ADVICE = 'Keep the clocks of all machines in step, with NTP.';

export interface Clocks {
  /** Of the store and of NATS, with which Belay's other machines are compared too. */
  readonly own: readonly ClockReading[];
  readonly ofModels: readonly ClockReading[];
  readonly lastSealedAt: string | undefined;
}

export function checkClocks({ own, ofModels, lastSealedAt }: Clocks): Finding[] {
  const findings = [...own.map((it) => compare(it, fault)), ...ofModels.map((it) => compare(it, warning))];
  const sealAheadMs = lastSealedAt === undefined ? 0 : Date.parse(lastSealedAt) - Date.now();
  if (sealAheadMs > TOLERANCE_MS) {
    const message = `The store's last seal is dated ${formatElapsed(sealAheadMs)} from now: this clock is slow, or a ledger's was fast.`;
    findings.push(fault(message, ADVICE));
  }
  return findings.length > 0 ? findings : [skipped('No server told its time.')];
}

/** The server read its clock at some moment of the exchange, so a slow answer is never taken for a wrong clock. */
function compare({ server, time, askedAt, answeredAt }: ClockReading, complain: typeof fault): Finding {
  const [aheadMs, behindMs] = [askedAt - time, time - answeredAt];
  const gapMs = Math.max(aheadMs, behindMs);
  if (gapMs <= TOLERANCE_MS) return ok(`This clock agrees with that of ${server}.`);
  const direction = aheadMs > 0 ? 'ahead of' : 'behind';
  return complain(`This clock is ${formatElapsed(gapMs)} ${direction} that of ${server}.`, ADVICE);
}
