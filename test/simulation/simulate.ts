// One seed: a workload under faults, then calm, then the checks.
import { resultsStartOneTurn, withdrawalsAreTrue } from './background.ts';
import { Cluster } from './cluster.ts';
import { chooseShape } from './definitions.ts';
import { askForErasures, erasuresEnd, erasuresLoseNothing, isAboutErased } from './erasure.ts';
import { History } from './history.ts';
import * as late from './late-effects.ts';
import { outcomesArePublished, projectionsAreDisposable, runsComeToRest } from './liveness.ts';
import { askForRefunds, onlyOnce } from './once.ts';
import { Outside } from './outside.ts';
import { messagesAreHeeded, noCallWithoutConsent } from './people.ts';
import { askForLegalHolds, retentionLosesNothing, runsExpire } from './retention.ts';
import { askForRetries, retriesRepeatNoWrite, retriesStartOnce } from './retries.ts';
import * as safety from './safety.ts';
import { awaitParcels, signalsAnswerOnce, waitsEndTruly } from './signals.ts';
import { sendMessages, triggersRunOnce } from './triggers.ts';
import * as undo from './undo.ts';
import { windowsRollOver } from './windows.ts';
import { Workload, type Stage } from './workload.ts';
import { World } from './world.ts';

/** Shorter than a run's time-out, which would otherwise end a stuck run and hide it. */
const PATIENCE_MS = 10 * 60_000;

export interface SeedResult {
  /** `guarantee` is 0 for an error that no injected fault explains. */
  readonly breaches: { guarantee: number; text: string }[];
  readonly traceHash: string;
  readonly simulatedMs: number;
  readonly counts: Record<string, number>;
}

export async function simulate(seed: number, print?: (line: string) => void): Promise<SeedResult> {
  const world = new World(seed, print);
  const history = new History(world);
  const outside = new Outside(world, history);
  const stage = {
    world,
    history,
    shape: {
      ...chooseShape(world.random),
      ...(seed % 10 === 0 && { moneyPer: 'day' as const, paysEarly: true }),
      undoes: seed % 6 === 5,
      retains: seed % 22 === 20 || seed % 22 === 15,
    },
    cluster: new Cluster(world, history, outside),
  };
  const surprise = (error: unknown) =>
    void history.surprises.push(error instanceof Error ? `${error.stack}` : String(error));
  let projections: string[] = [];
  const story = async () => {
    await new Workload(stage, outside.plans).begin();
    sendMessages(stage, outside.plans);
    askForRefunds(stage, outside.plans);
    if (seed % 7 === 0) awaitParcels(stage, outside.plans);
    askForRetries(stage, outside.plans);
    if (stage.shape.undoes) undo.askForUndos(stage, outside.plans);
    if (seed % 11 === 9) askForErasures(stage);
    if (stage.shape.retains) askForLegalHolds(stage);
    if (await comeToRest(stage)) projections = await projectionsAreDisposable(stage);
    // Runs go on expiring meanwhile.
    if ([...erasuresEnd(stage)].length > 0) await comeToRest(stage);
  };
  // In production this would end the process.
  process.on('unhandledRejection', surprise);
  await world.run(story()).catch(surprise);
  process.off('unhandledRejection', surprise);
  stage.cluster.close();

  const stuck = [...runsComeToRest(stage), ...undo.undosStart(stage)];
  const byGuarantee = [
    history.surprises.filter((it) => history.erased.size === 0 || !isAboutErased(it)),
    [
      ...safety.acceptedMeansStored(stage),
      ...resultsStartOneTurn(stage),
      ...retriesStartOnce(stage),
      ...stuck,
    ],
    [
      ...safety.noEffectWithoutGrant(stage),
      ...noCallWithoutConsent(stage),
      ...messagesAreHeeded(stage),
      ...onlyOnce(stage),
    ],
    [
      ...safety.noBlindRepeat(stage),
      ...late.retriesWait(stage),
      ...retriesRepeatNoWrite(stage),
      ...signalsAnswerOnce(stage),
      ...undo.writesAreUndoneOnce(stage),
    ],
    [
      ...safety.budgetsHold(stage),
      ...late.knownSuccessesAreCharged(stage),
      ...windowsRollOver(stage),
      ...undo.amountsReturnOnce(stage),
    ],
    [...outcomesArePublished(stage), ...(stage.cluster.bus.wipes > 0 ? stuck : [])],
    projections,
    [...safety.runsArePinned(stage), ...safety.laterVersionsForbid(stage), ...safety.haltsStopClaims(stage)],
    [
      ...safety.stopsAreHonest(stage),
      ...withdrawalsAreTrue(stage),
      ...waitsEndTruly(stage),
      ...undo.undosAreHonest(stage),
      ...late.doubtsAndRepeatsAreTold(stage),
    ],
    [...triggersRunOnce(stage)],
    [
      ...erasuresEnd(stage),
      ...erasuresLoseNothing(stage),
      ...runsExpire(stage),
      ...retentionLosesNothing(stage),
    ],
  ];
  const breaches = byGuarantee.flatMap((texts, guarantee) => texts.map((text) => ({ guarantee, text })));
  return { breaches, traceHash: world.traceHash(), simulatedMs: world.now, counts: world.counts };
}

/** False if patience ran out. */
async function comeToRest(stage: Stage): Promise<boolean> {
  const { world, history, cluster } = stage;
  const quiet = () => world.unfinished === 0 && cluster.bus.idle;
  const atRest = () =>
    quiet() &&
    [
      ...runsComeToRest(stage),
      ...undo.undosStart(stage),
      ...outcomesArePublished(stage),
      ...triggersRunOnce(stage),
      ...erasuresEnd(stage),
      ...runsExpire(stage),
    ].length === 0;
  while (world.now < PATIENCE_MS) {
    await world.sleep(500);
    if (!atRest()) continue;
    world.endFaults();
    // Time for a ledger that has only just restarted to open.
    await world.sleep(500);
    if (atRest()) return true;
  }
  if (!quiet())
    history.surprises.push('Work or requests were still going round long after the faults had stopped.');
  return false;
}
