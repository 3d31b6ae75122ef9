import { nearest } from '@belay/contracts';
import type { Site } from '../report.ts';

export function checkTimeZone(zone: string | undefined, site: Site): void {
  if (zone === undefined || isTimeZone(zone)) return;
  const zones = Intl.supportedValuesOf('timeZone');
  const city = `/${zone.replaceAll(' ', '_').toLowerCase()}`;
  const meant = zones.find((name) => name.toLowerCase().endsWith(city)) ?? nearest(zone, zones);
  site.error(
    `There is no time zone named "${zone}".`,
    meant ? `Did you mean "${meant}"?` : 'Use an IANA name, such as Europe/Paris or UTC.',
  );
}

function isTimeZone(zone: string): boolean {
  try {
    // Newer Node versions take offsets such as +01:00, which a worker on an older one could not use.
    return /^[A-Za-z]/.test(new Intl.DateTimeFormat('en', { timeZone: zone }).resolvedOptions().timeZone);
  } catch {
    return false;
  }
}
