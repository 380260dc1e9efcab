/* FORWARD */ export { type ServerFilePlaces as Whereabouts } from './server-files.ts';
/* FORWARD */ export { type FileScope } from './server-files.ts';
/* FORWARD */ export { type KnownServer } from './server-files.ts';
/* FORWARD */ export { serverFileOf } from './server-files.ts';
/* FORWARD */ export { readServers } from './server-files.ts';
/* FORWARD */ export { namesAwaitingTrust } from './server-files.ts';
