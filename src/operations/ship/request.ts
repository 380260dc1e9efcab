/* FORWARD */ export { UNCOMMITTED } from '../ship-request.ts';
/* FORWARD */ export { type ShipRequest } from '../ship-request.ts';
