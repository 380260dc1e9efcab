/* FORWARD */ export { parseMemory } from './sandbox.ts';
/* FORWARD */ export { imageName } from './sandbox.ts';
