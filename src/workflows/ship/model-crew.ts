/* FORWARD */ export { connectShipAgents as connectCrew } from './agents.ts';
