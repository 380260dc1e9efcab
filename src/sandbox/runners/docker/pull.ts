/* FORWARD */ export { pullImage as pull } from './engine.ts';
