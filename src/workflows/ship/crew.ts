/* FORWARD */ export { type ShipAgents as Crew } from './agents.ts';
/* FORWARD */ export { type WorkerOptions as Post } from './agents.ts';
/* FORWARD */ export { type ShipWorker as Worker } from './agents.ts';
/* FORWARD */ export { type WorkerAssignment as Assignment } from './agents.ts';
