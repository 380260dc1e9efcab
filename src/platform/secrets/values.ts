/** Finds the values in a secret file that have to be masked, and the credentials in a settings file. */

import { posix } from 'node:path';
import { parse as parseVariables } from 'dotenv';
import { isStockWord, MIN_LENGTH, type NamedValue } from './mask.ts';

/** The values in one file that must not reach a model. */
export interface SecretValues {
  /** Tokens and passwords, which are masked wherever they stand. */
  certain: NamedValue[];
  /**
   * Values that could also be an ordinary word or id. Each is masked unless the project's ordinary
   * files contain it.
   */
  plain: NamedValue[];
}

/** A named value, and its position in the file. */
interface FoundValue {
  name: string;
  value: string;
  start: number;
  /** From the name to the end of the value. */
  whole: string;
}

const MAX_VALUE_CHARACTERS = 8192;
const VALUE = String.raw`"((?:[^"\\\n]|\\.){0,${MAX_VALUE_CHARACTERS}})"|'([^'\n]{0,${MAX_VALUE_CHARACTERS}})'|([^\s"'{[][^\r\n]{0,${MAX_VALUE_CHARACTERS}})`;

/**
 * Each pattern captures a name and then its value. The first is a lookahead, so that it also finds
 * an assignment inside another.
 */
const ASSIGNMENTS = [
  new RegExp(
    String.raw`(?<![\w.-])(?=([\w.-]{1,100})["']?(?:[ \t]*=>?|:(?=[ \t"'])|(?<=password|token):)[ \t]*(?:${VALUE}))`,
    'dg',
  ),
  /<([\w.-]{1,100})>\s*(?:<!\[CDATA\[(.*?)\]\]>|([^<>\s][^<>\n]*?))\s*<\//dg,
  /<name>([\w.-]{1,100})<\/name>\s*<value>([^<>\n]+)<\//dg,
  /"--?([\w-]{1,100})",\s*"([^"\n-][^"\n]*)"/dg,
  /\b(?:key|name)="([^"]{1,100})"\s+value="([^"]*)"/dg,
];
/** As in `.netrc`, and in the first version of `.yarnrc`. */
const SPACED = /(?<![\w-])(password|_authToken|_auth)"?[ \t]+(?![=:])"?([^\s"]+)/dg;
const ADDRESS = /(?<=\w:\/\/)([^/\s:@"']{0,300})(?::(?!\d+')([^/\s"]{0,300}))?@/dg;
const KEY_BLOCK = /-----BEGIN ([A-Z\d ]+)-----((?:(?!-----)[\s\S])*)(?:-----END [A-Z\d ]+-----)?/g;

const SECRET_NAME =
  /(?:^|_)(?:(?:api|access|secret|private|master|encryption|license|app|client|auth|service|admin|account|role|deploy|session)_?keys?|[a-z]*(?:tokens?|secrets?|passw(?:or)?d|passphrase)|pass|pwd?|pin|pat|credentials?|auth(?:orization|_ident)?|salt|extraheader)(?:_|$)|^key$|^bundle_.*_(?:com|io|org|net)$/;
/** The last word says what a value is: `TOKEN_URL` is an address, and `AUTH_MODE` a mode. */
const PLAIN_NAME =
  /(?:^|_)(?:name|user|username|login|host|hostname|domain|server|port|url|uri|endpoint|registry|repository|region|zone|location|env|environment|mode|type|kind|providers?|driver|method|strategy|algorithm|model|level|version|path|file|dir|folder|bucket|database|db|schema|table|prefix|email|from|tz|timezone|locale|ttl|expiry|in|timeout|length|enabled|title|description|image|tag|branch|scope|scopes|header|hasher|backend|limit|format|count|size|policy|ref|store)$/;
/** A reference to a value that is kept elsewhere, or a placeholder. */
const REFERENCE = /^(?:\$\{.*\}|\$\(.*\)|\$[A-Z_]+|%\w+%|\{\{.*\}\}|<.*>|[|>][-+]?|(.)\1*)$/;
/**
 * A version number is no secret, even for a tool whose name suggests one, such as `git-secrets`.
 */
export const VERSION = /^["']?(?:v?\d{1,3}\.\d{1,3}\.\d{1,3}|latest)["']?$/;
const WORDS = /^[a-z]{1,14}\d{0,2}(?:[ ._/-]+(?:[a-z]{1,14}\d{0,2}|\d{1,4})){0,1}$/i;
const NUMBER_OR_PLACE =
  /^v?[\d.,:]{1,15}$|^[\w+.-]+:\/\/|^[.~]{0,2}\/|^[\w.+-]+@[\w.-]+$|^[\w.-]+\.[a-z]{2,6}(?::\d+)?$/i;

const WORD_OR_NUMBER = /^(?:[a-z]{1,14}|\d{1,8})$/i;
/** A line without one of these has no credential. Most files have none, and are passed over quickly. */
const CLUE = /:\/\/[^/\s]*@|key|token|secret|pass|pw|pin|_pat\b|cred|auth|salt|header|bundle_/i;
/** In a larger file, such as Terraform's state, only the lines with a clue are read. */
const MOST_READ_WHOLE = 64 * 1024;
/** A run of letters and digits is also masked in pieces this long, for when a program has cut it. */
const PIECE = /[a-z\d]{10}/gi;

export function secretValuesIn(path: string, text: string): SecretValues {
  const file = posix.basename(path);
  const keys = [...text.matchAll(KEY_BLOCK)]
    .filter(([, label]) => label?.includes('PRIVATE'))
    .flatMap(([, , body = '']) => body.split(/\s+|\\[rn]/).filter((line) => !line.includes(':')));
  const lines = text.replace(KEY_BLOCK, '').split('\n');
  const rest = lines.filter((line) => text.length <= MOST_READ_WHOLE || CLUE.test(line)).join('\n');
  const variables = /^\.env|\.env$|^\.dev\.vars/i.test(file) ? parseVariables(rest) : {};
  const { certain, plain } = sortValues([
    ...Object.entries(variables).map(([name, value]) => ({ name, value, whole: '' })),
    ...findLoneValues(file, rest).map((value) => ({ name: 'secret', value, whole: '' })),
    ...findLogins(rest),
    ...findAssignments(rest),
  ]);
  return { certain: [...keys.map((line): NamedValue => [file, line]), ...certain], plain };
}

/** The tokens and passwords among a tool's settings. In code, a value without quotes is code. */
export function credentialsIn(text: string, { isCode = false } = {}): SecretValues {
  if (!CLUE.test(text)) return { certain: [], plain: [] };
  const isLiteral = ({ start }: FoundValue): boolean =>
    !isCode || /["']/.test(text[start - 1] ?? '');
  const assignments = findAssignments(text).filter(isCredential).filter(isLiteral);
  return sortValues([...findLogins(text), ...assignments.map(withoutScheme)]);
}

/** Returns the settings with every token and password left empty. */
export function withoutCredentials(text: string): string {
  const cuts = [
    ...findLogins(text).map(({ start, whole }) => [start, start + whole.length] as const),
    ...findAssignments(text)
      .filter(isCredential)
      .map(({ start, value }) => [start, start + value.length] as const),
  ].sort(([a], [b]) => a - b);
  let [kept, position] = ['', 0];
  for (const [start, end] of cuts) {
    kept += text.slice(position, Math.max(start, position));
    position = Math.max(position, end);
  }
  return kept + text.slice(position);
}

/** Whether a setting of this name holds a token or a password. */
export function isCredentialName(name: string): boolean {
  return name !== 'key' && isSecretName({ name, value: 'plain', whole: '' });
}

/** Whether it has a long run of letters and digits that spells no word. */
export function looksRandom(value: string): boolean {
  const isMixed = (run: string): boolean =>
    (run.match(/[a-z]\d|\d[a-z]/gi) ?? []).length >= 2 ||
    (run.match(/[a-z][A-Z]/g) ?? []).length * 4 >= run.length;
  return (value.match(/[a-z\d]{10,}/gi) ?? []).some(isMixed);
}

function findAssignments(text: string): FoundValue[] {
  return [...ASSIGNMENTS, SPACED].flatMap((pattern) =>
    [...text.matchAll(pattern)].flatMap((match) => {
      const group = match.findLastIndex((part) => part !== undefined);
      const isBare = pattern === ASSIGNMENTS[0] && group === 4;
      const found = match[group] ?? '';
      const value = isBare ? found.replace(/[ \t]#.*/, '').trimEnd() : found;
      const [start = 0] = match.indices?.[group] ?? [];
      const whole = text.slice(match.index, start + value.length);
      return value === '' ? [] : { name: match[1] ?? '', value, start, whole };
    }),
  );
}

/** The `user:password@` of each address. A token may also stand in the user's place. */
function findLogins(text: string): FoundValue[] {
  return [...text.matchAll(ADDRESS)].flatMap(({ 0: whole, 1: user = '', 2: password, index }) => {
    const secrets = [looksRandom(user) ? user : '', password ?? ''].filter(
      (value) => value !== '' && !REFERENCE.test(value) && !isStockWord(value),
    );
    return secrets.map((value) => ({ name: 'password', value, start: index, whole }));
  });
}

/** In a file such as `master.key` a line is nothing but a value. In `.pgpass` it ends with one. */
function findLoneValues(file: string, text: string): string[] {
  const lines = text.split('\n').map((line) => line.trim());
  const isTable = /pgpass|htpasswd/i.test(file);
  return lines
    .map((line) => (isTable ? line.replace(/^(?:[^:]*:){4}|^[^:]*:/, '') : line))
    .filter((line) => isTable || /^[^\s#;[<{}"'=][^\s=]*(?:==?|[^\s=:,])$/.test(line))
    .filter((line) => !/^[A-Z_\d]+=$/.test(line) && !isStockWord(line));
}

type NamedFind = Omit<FoundValue, 'start'>;

function sortValues(found: readonly NamedFind[]): SecretValues {
  const sorted: SecretValues = { certain: [], plain: [] };
  for (const named of found.filter(({ value }) => !REFERENCE.test(value) && !isStockWord(value))) {
    const { name, value, whole } = named;
    if (!isSecretName(named) && findLogins(value).length === 0) {
      if (isUnusual(named)) sorted.plain.push([name, value]);
    } else if (value.length < MIN_LENGTH || WORD_OR_NUMBER.test(value)) {
      // A short or common value is always masked where it follows its name, and elsewhere only if
      // it is not an ordinary word of the project.
      sorted.certain.push([name, whole]);
      sorted.plain.push([name, value]);
    } else {
      const pieces = (value.match(/[a-z\d]{20,}/gi) ?? []).flatMap((run) => run.match(PIECE) ?? []);
      for (const text of [value, ...pieces.filter(looksRandom)]) sorted.certain.push([name, text]);
    }
  }
  return sorted;
}

/**
 * Any other name that ends in `key` counts only if its value looks like a key, so
 * `SORT_KEY=created_at` does not.
 */
function isSecretName({ name, value }: NamedFind): boolean {
  const words = wordsOf(name);
  if (PLAIN_NAME.test(words)) return false;
  return SECRET_NAME.test(words) || (/_key$/.test(words) && !WORDS.test(value));
}

function isUnusual({ name, value }: NamedFind): boolean {
  if (looksRandom(value)) return true;
  return !PLAIN_NAME.test(wordsOf(name)) && !WORDS.test(value) && !NUMBER_OR_PLACE.test(value);
}

function isCredential(assignment: FoundValue): boolean {
  const { name, value } = assignment;
  // Git's `signingkey` only names a key.
  if (!isSecretName(assignment) || /^(key|signingkey)$/.test(name)) return false;
  return !REFERENCE.test(value) && !isStockWord(value) && !VERSION.test(value);
}

/**
 * Drops a scheme such as `Bearer` from a header's value, since the token is also printed without
 * it.
 */
function withoutScheme(assignment: FoundValue): NamedFind {
  const last = /\b(?:basic|bearer|token) +(\S+)$/i.exec(assignment.value)?.[1];
  return { ...assignment, value: last ?? assignment.value };
}

/** `npmAuthToken` and `NPM-AUTH-TOKEN` both give `npm_auth_token`. */
function wordsOf(name: string): string {
  return name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/[^a-z\d]+/gi, '_')
    .toLowerCase();
}
