/* FORWARD */ export { isSecretPath } from '../platform/secrets/names.ts';
/* FORWARD */ export { examplePathsOf } from '../platform/secrets/names.ts';
