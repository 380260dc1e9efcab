/* FORWARD */ export { type FrozenCopy as Frozen } from './frozen-copy.ts';
