/* FORWARD */ export { type CustomServer } from './tools.ts';
