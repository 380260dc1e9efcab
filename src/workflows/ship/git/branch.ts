/* FORWARD */ export { ShipBranch as Branch } from '../branch.ts';
