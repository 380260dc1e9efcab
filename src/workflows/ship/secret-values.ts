/** Which of an environment's values are secrets, and which honest code would spell too. */

import { partsOf } from '../../platform/secrets/mask.ts';

export interface Secret {
  name: string;
  /** The value, or a part of it that is masked by itself. */
  text: string;
}

const SECRET_NAME = /KEY|TOKEN|SECRET|PASS|PW|PIN(?!G)|CRED|AUTH|PRIVATE|SALT|SEED|SIGN|COOKIE/i;
/** The last word says what a variable is: `AUTH_PROVIDER` is a provider. */
const SETTING_NAME = /(^|_)(MODE|TYPE|PROVIDER|DRIVER|METHOD|STRATEGY|SAMESITE|TTL|REGION|TZ)$/i;
const CHOICE = /^[a-z][a-z_/-]{0,23}\d?$/i;
const WORD = /^[a-z]{1,12}$|^[A-Z]{1,12}$/;
const NUMBER = /^\d{1,8}$|^v?\d{1,3}(\.\d{1,3}){1,3}$/;
const LOCAL_ADDRESS = /^([a-z+]+:\/\/)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d+)?\/?$/;
const STOCK_PASSWORD = /^(postgres|password|secret|example|changeme)$/;
const KEY_ARMOUR = /^-----(BEGIN|END) [A-Z\d ]+-----$/;

export function secretsAmong(variables: Record<string, string>): Secret[] {
  return Object.entries(variables)
    .filter(([name, value]) => !isCommonplace(name, value))
    .flatMap(([name, value]) => partsOf(value).map((text) => ({ name, text })))
    .filter(({ text }) => !STOCK_PASSWORD.test(text) && !KEY_ARMOUR.test(text));
}

function isCommonplace(name: string, value: string): boolean {
  if (LOCAL_ADDRESS.test(value)) return true;
  if (SETTING_NAME.test(name)) return CHOICE.test(value) || NUMBER.test(value);
  return !SECRET_NAME.test(name) && (WORD.test(value) || NUMBER.test(value));
}
