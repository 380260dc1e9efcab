/* FORWARD */ export { type HostContext } from '../host.ts';
