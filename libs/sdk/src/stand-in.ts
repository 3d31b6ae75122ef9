export type { StandIn, StandInReply } from '@belay/contracts';
