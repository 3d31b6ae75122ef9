// The words in which a trial is reported.
import { answersOf, paidOut } from './judge.ts';

const MOST_SHOWN = 30;

function tally(names: string[]) {
  const each = [...new Set(names)]
    .toSorted()
    .map((name) => `${name} ${names.filter((it) => it === name).length}`);
  return names.length === 0 ? '0' : `${names.length} (${each.join(', ')})`;
}

export function describeFault({ kind, targets, file, wipe, ms }) {
  if (kind === 'kill') return `kill ${targets.join(' and ')}${wipe ? ', and wipe NATS' : ''}`;
  return `${kind} ${file ?? targets?.[0] ?? 'the disk'} for ${ms} ms`;
}

export function describeTrial({ evidence, struck, counts, disk, seconds }) {
  const { accepted, endings, effects, limit, verification } = evidence;
  const ofKind = (wanted) => struck.filter(({ kind }) => kind === wanted);
  const statuses = [...endings.values()].flat().map(({ status }) => status);
  const refused = answersOf(evidence).filter((call) => call.refused).length;
  const rows = {
    Runs: `${accepted.size} accepted, ended ${tally(statuses)}`,
    Kills: tally(ofKind('kill').flatMap(({ targets }) => targets)),
    Wipes: struck.filter(({ wipe }) => wipe).length,
    Pauses: tally(ofKind('pause').flatMap(({ targets }) => targets)),
    Locks: tally(ofKind('lock').map(({ file }) => file)),
    'Full disks':
      disk.unfillable === undefined
        ? ofKind('fill').length
        : `NOT TRIED, since no tmpfs can be mounted here: ${disk.unfillable}`,
    Writes: `${effects.length} took effect, ${counts.tool_uncertain ?? 0} were uncertain, a person settled ${counts.approval_decided ?? 0}`,
    Budget: `${paidOut(effects)} of ${limit} paid out, ${refused} calls refused`,
    Store: verification.stdout.split('\n')[0],
    Time: `${seconds} s`,
  };
  return ['', ...Object.entries(rows).map(([name, text]) => `${name.padEnd(12)}${text}`), ''].join('\n');
}

export function describeViolations(violations: string[], { seed, disk }) {
  if (violations.length === 0)
    return `Seed ${seed} passed${disk.unfillable === undefined ? '' : ', but met no full disk'}.`;
  const more = violations.length > MOST_SHOWN ? [`… and ${violations.length - MOST_SHOWN} more`] : [];
  return ['Violations:', ...violations.slice(0, MOST_SHOWN), ...more].join('\n  ');
}
