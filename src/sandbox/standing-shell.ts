/* FORWARD */ export { NamespaceShell as StandingShell } from './namespace-shell.ts';
