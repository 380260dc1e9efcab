/* FORWARD */ export { SeenFiles as Sightings } from './seen-files.ts';
/* FORWARD */ export { type SeenFile as Sighting } from './seen-files.ts';
/* FORWARD */ export { seenFileSchema as sightingSchema } from './seen-files.ts';
