/* FORWARD */ export { streamOnPipes } from './serve.ts';
