/* FORWARD */ export { type SettingReference } from './setting-names.ts';
/* FORWARD */ export { settingEntries } from './setting-names.ts';
/* FORWARD */ export { listSettings } from './setting-names.ts';
/* FORWARD */ export { defaultOf } from './setting-names.ts';
/* FORWARD */ export { valueAt } from './setting-names.ts';
