export type { StandIn, StandInReply } from '../../contracts/src/index.js';
