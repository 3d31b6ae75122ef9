export { z } from 'zod';
export type { Approval, ApprovalDecision, ApprovalDetails, ApprovalPage, ApprovalQuery, AssistantMessage, AttachedOutcome, Attachment, AttachmentRef, BudgetPage, BudgetPageQuery, BudgetQuery, BudgetUse, Bundle, Decision, DefinitionInfo, DefinitionVersion, Difference, EntryPage, EntryQuery, EventOf, ForkRequest, Erasure, ErasureRequest, LegalHold, LegalHoldRequest, PlacedLegalHold, Halt, HaltRequest, Intent, Json, JsonObject, KeptNote, KeyDetails, KeyGrant, KeyInfo, KeyRequest, Message, NotePage, NoteQuery, OpenWait, OutcomeReport, SignalReceipt, SignalReport, ProjectionEntry, ProjectionStatus, Prompt, Published, Rebuild, Replay, RefusedEdit, Retired, LiveText, Role, RollbackRequest, Rollout, LiveAfter, Measure, RunEvent, RunEventType, RunPage, RunReceipt, RunQuery, RunStatus, Session, SessionRequest, Summary, ThreadPage, ThreadQuery, Turn, ToolMessage, ToolOffer, TriggerStatus, VersionUsage, UsageQuery, UserMessage, } from '../../contracts/src/index.js';
export type * from './agents.js';
export { BelayClient } from './client/belay-client.js';
export { BelayError } from './client/belay-error.js';
export type * from './client/types.js';
export * from './define-projection.js';
export * from './define-tool.js';
export type * from './stand-in.js';
