/**
 * The account flows, for any front end. Each talks only through a `Dialogue` and throws a
 * `HamsterError` if it fails. Keys and settings may have changed afterwards: load them again.
 */
export { guideToKey } from './account/guide-to-key.ts';
export { removeKey, setKey, setKeyInBrowser } from './account/keys.ts';
export { login, logout } from './account/login.ts';
export { type AccountReport, readAccount, whoami } from './account/whoami.ts';
