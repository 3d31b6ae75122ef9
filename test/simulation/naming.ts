import { runIdOf } from '@belay/contracts';
import { Names } from '../../apps/ledger/src/store/names.ts';

const KEY = 'the naming key of every simulated ledger';
const names = new Names(KEY);

export const namingKey = { file: 'naming.key', read: () => KEY };

/** The run that an intent starts, so that the simulation can act on it before anyone is answered. */
export const runIdFor = (definition: string, intentId: string) => names.digest(runIdOf(definition, intentId));
