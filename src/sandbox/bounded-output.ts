/* FORWARD */ export { BoundedOutput } from '../platform/secrets/bounded-output.ts';
