/* FORWARD */ export { describeApplied } from './changes.ts';
/* FORWARD */ export { describeDiscarded } from './changes.ts';
/* FORWARD */ export { describeSynced } from './changes.ts';
/* FORWARD */ export { describeStepped } from './changes.ts';
/* FORWARD */ export { describeWhatIsLeft } from './changes.ts';
/* FORWARD */ export { describeRestored } from './changes.ts';
