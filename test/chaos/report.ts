// The words in which a trial is reported.
import { answersOf, paidOut } from './judge.ts';

const MOST_SHOWN = 30;
const NAME_WIDTH = 22;

function tally(names: string[]) {
  const each = [...new Set(names)]
    .toSorted()
    .map((name) => `${name} ${names.filter((it) => it === name).length}`);
  return names.length === 0 ? '0' : `${names.length} (${each.join(', ')})`;
}

const subjectOf = ({ targets, file }) => targets ?? [file ?? 'the disk'];

export function describeFault(fault) {
  const { kind, wipe, ms } = fault;
  return `${kind}: ${subjectOf(fault).join(' and ')}, for ${ms} ms${wipe ? ', and wipe NATS' : ''}`;
}

/** A row for each kind of fault. */
function describeFaults({ struck, wanted }, untried) {
  const rows = wanted.kinds.toSorted().map((kind) => {
    const faults = struck.filter((fault) => fault.kind === kind);
    const met = faults.filter(({ inFlight }) => inFlight > 0).length;
    const wipes = faults.filter(({ wipe }) => wipe).length;
    const row = `${tally(faults.flatMap(subjectOf))}, ${met} of ${faults.length} times with runs in flight`;
    return [kind, wipes > 0 ? `${row}, ${wipes} with a wipe of NATS` : row];
  });
  return [...rows, ...Object.entries(untried).map(([kind, why]) => [kind, `NOT TRIED, since ${why}`])];
}

export function describeTrial({ evidence, counts, site, seconds }) {
  const { accepted, endings, effects, limit, verification } = evidence;
  const statuses = [...endings.values()].flat().map(({ status }) => status);
  const refused = answersOf(evidence).filter((call) => call.refused).length;
  const rows = {
    Servers: site.servers,
    Runs: `${accepted.size} accepted, ended ${tally(statuses)}`,
    Writes: `${effects.length} took effect, ${counts.tool_uncertain ?? 0} were uncertain, a person settled ${counts.approval_decided ?? 0}`,
    Budget: `${paidOut(effects)} of ${limit} paid out, ${refused} calls refused`,
    Store: verification.stdout.split('\n')[0],
    Time: `${seconds} s`,
  };
  const table = (entries) => entries.map(([name, text]) => `${name.padEnd(NAME_WIDTH)}${text}`);
  return ['', ...table(describeFaults(evidence, site.untried)), '', ...table(Object.entries(rows)), ''].join(
    '\n',
  );
}

export function describeViolations(violations: string[], { seed, site }) {
  const untried = Object.keys(site.untried).map((kind) => `, but met no fault of the kind "${kind}"`);
  if (violations.length === 0) return `Seed ${seed} passed${untried.join('')}.`;
  const more = violations.length > MOST_SHOWN ? [`… and ${violations.length - MOST_SHOWN} more`] : [];
  return ['Violations:', ...violations.slice(0, MOST_SHOWN), ...more].join('\n  ');
}
