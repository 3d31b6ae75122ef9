import { bundle, holdsInfinity, isJsonObject, json, LIMITS, nestsDeeperThan } from '@belay/contracts';
import { z } from 'zod';

/** Room for a schema of the deepest input, which spends two levels on each of the input's own. */
const DEEPEST_BUNDLE = 4 * LIMITS.nesting;

/**
 * `bundle`, but refusing unknown fields at every level instead of dropping them:
 * such a field may be policy from a newer release, and this one would not enforce it.
 */
export const exactBundle = z.preprocess((sent, context) => {
  const value = json.safeParse(sent).data ?? null;
  if (nestsDeeperThan(value, DEEPEST_BUNDLE)) {
    context.addIssue({ code: 'custom', message: `nests deeper than the limit of ${DEEPEST_BUNDLE} levels` });
    return sent;
  }
  if (holdsInfinity(value))
    context.addIssue({ code: 'custom', message: 'holds a number that is too large to represent' });
  const path = droppedField(sent, bundle.safeParse(sent).data);
  if (path) context.addIssue({ code: 'custom', path, message: 'unknown field' });
  return sent;
}, bundle);

function droppedField(sent: unknown, kept: unknown): (string | number)[] | undefined {
  if (sent === kept) return undefined;
  if (Array.isArray(sent) && Array.isArray(kept)) {
    for (const [index, item] of sent.entries()) {
      const path = droppedField(item, kept[index]);
      if (path) return [index, ...path];
    }
  } else if (isJsonObject(sent) && isJsonObject(kept)) {
    for (const [name, value] of Object.entries(sent)) {
      const path = Object.hasOwn(kept, name) ? droppedField(value, kept[name]) : [];
      if (path) return [name, ...path];
    }
  }
  return undefined;
}
