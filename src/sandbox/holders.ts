/* FORWARD */ export { takeOwnerShell as takeHolder } from './namespace-shell.ts';
