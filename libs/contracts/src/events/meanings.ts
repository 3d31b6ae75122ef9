import type { RunEventType } from './run.ts';

/** What each event of a run says. The event reference is made from this and the schemas. */
export const MEANINGS: Readonly<Record<RunEventType, string>> = {
  run_started: 'The intent was accepted, and the run pinned to a version of its definition.',
  user_intent: 'What was asked. Each of `attachments` is kept by reference, under its `hash`.',
  history_inherited:
    'The conversation, context and stage that a fork or a retry takes over from its origin. `resumed` names the turn of a thread that a retry takes up.',
  turn_started:
    "The run's turn in its thread has come. It goes on from the conversation of the run `after`. With `wholeThread`, that is the whole thread as its compactions left it; without, the last 1,000 runs. `earlierDoubt` says that one of them may have left a write in doubt. `pending` lists the calls that earlier turns left in the background.",
  slot_taken: "The run has one of its definition's `concurrency` places.",
  work_retaken: 'Work was handed out again, since no worker had reported on it. The tenth time ends the run.',
  business_outcome: 'Something happened in the world because of the run. It may come long after the end.',
  run_parked: 'A halt stops all new work of the run.',
  run_unparked: 'That halt is lifted.',
  run_waiting:
    'Nothing more can happen without a person, a signal or the passing of time. The time-out stands still. A child run that waits for `event` or `time` names its parent.',
  run_resumed: 'The wait is over.',
  run_ended:
    'The one end of the run. `unknown` lists calls that may or may not have had their effect, and `pending` those that go on in the background.',
  sequel_requested:
    'An undo or a retry of this run, which has ended, was asked for. It will be the run `sequelId`, and rules out the other kind. An undo goes past the calls in `skip`, and is a child of `parent`.',
  sequel_started: 'That run has started.',
  sequel_refused: 'That run could not be started, so it rules nothing out.',
  child_undo_requested:
    'An undo was asked for of a child run, at any depth, of this run, which has failed or stopped. That rules out a retry of this run.',
  undo_planned:
    'The writes that this undo finds standing, newest first. It is recorded again if another run changes that.',
  undo_proposed:
    "The call that undoes a write, made from its tool's `undo`. It goes to the guard like a model's. `returns` go back to their budgets if it succeeds.",
  undo_doubted:
    'The undo finds out whether the earlier call `settles` took effect, and never makes it again. With `undoes`, that call was itself an attempt to undo.',
  undo_delegated: "The run `undoRunId` is to undo the writes of a call's child run.",
  undo_waiting: 'The undo cannot go on until another run has moved.',
  child_undone: "Every write of a call's child runs is undone, and so the call is.",
  source_read:
    'A context source was read. `result` is left out where a refresh found it `unchanged`. `shown` is what `select` gave.',
  read_failed: 'A context source, a lookup or a check is down, and is read again at `retryAt`.',
  memory_loaded:
    'The notes that earlier runs kept under the same key. One is `tainted` if its writer had read what outsiders wrote.',
  context_loaded: 'The context is in. `missing` names optional sources that could not be read.',
  context_compacted:
    'The first `dropped` messages are left out of later prompts, and `digest` stands in for them.',
  stage_started: 'A stage of the workflow begins.',
  stage_skipped: "A stage's condition does not hold.",
  verification:
    'A check was made. One whose `when` does not hold is `skipped`, and counts as passed. `shown` is what `select` gave.',
  correction_sent:
    'What the model was told of failed checks, or of an answer that is empty or does not fit `output`.',
  budget_awaited:
    'The run waits in line for `model.budget`, since other holds leave no room yet for its estimate, `amount`.',
  budget_wait_ended: 'Its turn has come: there is room for the estimate now, or there never will be.',
  model_claimed: 'An upper estimate of a model call is held in `model.budget`.',
  model_settled: 'What that call really cost.',
  model_selected:
    'Which model answered a step, and why. `use` is its entry in belay.yaml, and `endpoint` a hash of where it was reached. A script is always `stand-in`.',
  prompt_assembled:
    "The hash of the prompt, which the events before it rebuild. `skill` is the stage's, or the first of `skills`. `cap` is what Belay added to the request to bound the reply. `outputEnforced` says that the server was asked to hold the reply to `output`. `withheld` names the attachments that the server refused. `exactNumbers` says that templates in the instructions were filled in with exact numbers.",
  reasoning:
    "The model's reply, with the calls that it proposes. `thinking` is its reasoning, unless that is in `echo`. A call's `originalArgs` are its arguments before they were mended. `estimated` marks a usage that the provider did not report.",
  model_failed:
    'A model call failed. With `retryAt` it is tried again, and with `gaveUp` another model takes over: a fallback, or the one that `returnsTo` names, whose `downUntil` is the earliest.',
  cost: 'The only event that counts toward totals: a step, an answer that was `wasted`, or a child run.',
  repeat_warned: 'The model was told that it is going in circles.',
  mcp_tool_call: 'The one call of a run that an outside client drives.',
  mcp_call_merged: 'The run `into` holds an identical call for review, and answers for this one.',
  lookup_requested: 'The guard cannot judge the call without this lookup.',
  tool_read: "A call's lookup or reconciler was read.",
  permission_check:
    'The verdict on a call, with the rule, the `policy` that holds it, and the values that it `saw`. `sources` says where each `grounded` value came from. `allowed` is the grant. `runsSeen` says how far it read the other runs of its conversation. `overruledBy` names a later version that denied it or added to its `quorums`. A `review` with `confirm` goes to the customer, and with `staffNext` to staff after that. With `undoesEdit`, only an edit was denied, and the call goes back to review.',
  approval_requested:
    'A call needs a person: for `review`, to `confirm` it as the customer, or because its effect is `uncertain`. `votes` are those that the same arguments have already got toward the `quorums`.',
  approval_voted: 'One person approved, holding these `roles`, and the quorums still need more.',
  message_arrived:
    'The customer wrote again while the approval was pending. `messageId` is the run that this began.',
  approval_decided:
    'The decision. `by` is null where the approval expired, and `args` is there if they were edited. With `needsAnother`, another person must approve the edit. With `needsMore`, the edit is approved by its editor and needs others too.',
  approval_withdrawn:
    'No decision is needed any more: the result came, the customer wrote instead of confirming, the call was withdrawn, or the run ended.',
  grant_lapsed: 'A grant went unclaimed for a minute, so the call goes through the guard again.',
  tool_called: 'An attempt was claimed. This is on disk before the tool starts.',
  arguments_parsed:
    "A code tool's schema turned `given` into `args`, which were not granted. The tool did not start, and the call is judged again.",
  child_waiting:
    "What the call's child run waits for, or null once it goes on. With `confirm`, that is the customer.",
  tool_attempt_failed:
    'An attempt did not answer the call. Its `effect` is surely none, or unknown. `withheld` is the whole result, where `error` quotes only what `select` gave.',
  tool_uncertain:
    'A call may or may not have had its effect, and will not be repeated until that is settled.',
  tool_settling:
    "The request may still land. At `until` its reconciler, which found no effect, is asked again, or the run's checks are made.",
  tool_unanswered: 'A request that timed out stayed open for all of `settlesWithin`, and no reply came.',
  tool_settled: "The tool's `settlesWithin` has passed, so no earlier request of the call can still land.",
  tool_reconciled: 'What the reconciler found.',
  fallback_selected: 'After a sure failure, the fallback tool goes to the guard.',
  tool_result:
    "The call's one answer. A `late` one came after that, and is for the record only. `text` is what an MCP server said beside `result`. `shown` is what the model reads, where that is not `result`. It is shown the `attachments` too, unless they were `selected` out. `precedents` are a child run's calls that were rejected, expired or left in doubt.",
  wait_started: 'The call waits for a signal of `event` and `key`, or else only for time, up to `until`.',
  wait_ended: 'The `signal` has come, or without one, the time has run out. The result follows.',
  call_pending: 'The call goes on in the background, and the model reads `text` in place of its result.',
  pending_waiting: 'What the pending calls of a run that has ended wait for, or null once one goes on.',
  pending_stopped: 'The pending calls of a run that has ended were cancelled, or reached a limit.',
  pending_closed:
    'The call is no longer pending. `resultRunId` is the turn that its result started, and `error` says why none could start.',
  effect_repeated: 'This attempt succeeded, and so had another at the same call.',
};
