/**
 * Removes the credentials from a user's tool settings, or reports that this cannot be done with
 * certainty.
 */

import { findKeys } from '../../platform/api-keys.ts';
import {
  isCredentialName,
  looksRandom,
  VERSION,
  withoutCredentials,
} from '../../platform/secrets/values.ts';

/** Replaces a token in a URL, so that the URL still points to the same host. */
const STAND_IN = 'hidden';

const SECRET_VARIABLE =
  /SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|(TOKEN|KEY|_PWD|_PASS|_PAT|_AUTH|_DSN|_OTP|COOKIE)S?(_|$)/i;
/** Bundler keeps a login under the name of its host. */
const HOST_LOGIN = /^BUNDLE_(?!BUILD__|MIRROR__|LOCAL__|GEM__)\S*__/i;

/** A password may hold a slash, an at sign or a quote, but not the start of another address. */
const LOGIN = /(?<=\b([\w+]+):\/\/)(?:[^\s/"'<>,|]*|[^\s/:"'<>]*:(?:(?!:\/\/)[^\s"<>])*)@/g;
/** Looks like a login, but is `host:port` followed by a path or a list that contains an at sign. */
const HOST_AND_PORT = /^(?:(?:[\w-]+\.[\w.-]+|localhost):\d+[/,|']|[\w-]+:\d+(?:\/[^@]*)?\/@$)/;
/** A login whose password contains a space, so that its end cannot be found. */
const LOOSE_LOGIN = /:\/\/[^\s/:@${}[]+:(?!\d+\b)[^\r\n@${}/]*@/;
const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/i;
const OPTION = /(?<![^\s=])-{1,2}D?([\w.-]+)(?:=|[ \t]+(?!-))((?:"[^"\n]*"|'[^'\n]*'|\S)*)[ \t]*/g;
const BARE_LOGIN = /(?<=^|[=\s"'])[^\s/:=@"']+:(?!\/\/)[^\s"']+@/g;
const ADDRESS_PATH = /(?<=:\/\/[^\s/"'<>]{1,255})\/[^\s"'<>,|]*/g;
const WORD = /[\w+/.~-]{16,}=*/g;
const CERTIFICATE = /(-----BEGIN CERTIFICATE-----[\s\S]*?-----END CERTIFICATE-----)/;
const CLUE = /key|token|secret|pass|pw|cred|auth|login/i;

const COMMENT = /^\s*(?:[#;]|\/\/\s).*$/;
const SETTING =
  /^(\s*(?:- |export )?["']?([^\s"'=]+?)["']?(?:\s*=\s*|\s*:\s+|:$|\s+(?=["'\w])))(.*)$/;
const QUOTED = /^("(?:[^"\\]|\\.)*"|'[^']*')(\s*,)?\s*(?:#.*)?$/;
const HARMLESS = /^["']?(?:true|false|null|\$\{[\w.]+\})["']?,?\s*$/i;
/** A value that continues on the next line, or is a list or an object. */
const OPEN_VALUE = /^["'[{|>&*!]|\\$/;
const NAMED_STRUCTURE = /([\w.-]{1,100})["']?[ \t]*[=:][ \t]*(?:[[{]|"""|''')/g;

const XML_COMMENT = /<!--[\s\S]*?-->/g;
const XML_LOGINS =
  /<(servers|packageSourceCredentials|apikeys|clientCertificates)\b[^>/]*>[\s\S]*?<\/\1>/gi;
const XML_ELEMENT = /<([\w.-]+)(?:\s[^<>]*)?(?<!\/)>((?:[^<]|<!\[CDATA\[[\s\S]*?\]\]>)*)<\/\1>/g;
const XML_PAIR = /<add\b[^<>]*>/gi;

export type SettingsFormat = 'npmrc' | 'properties' | 'script' | 'other';

export interface CleanedSettings {
  text: string;
  /** False if nothing but comments was removed. */
  hadCredentials: boolean;
}

/** Results by format and text, since the same few files are read before every command. */
const cleaned = new Map<string, CleanedSettings | undefined>();

/** Returns the settings without credentials, or undefined if one might remain. */
export function cleanSettings(
  original: string,
  format: SettingsFormat,
): CleanedSettings | undefined {
  const key = `${format} ${original}`;
  if (!cleaned.has(key)) cleaned.set(key, clean(original, format));
  return cleaned.get(key);
}

function clean(original: string, format: SettingsFormat): CleanedSettings | undefined {
  if (/[\0\ufffd]/.test(original)) return undefined;
  const isXml = original.trimStart().startsWith('<');
  const bare = isXml ? original.replace(XML_COMMENT, '') : withoutTellingComments(original);
  if (format === 'script') {
    // No pattern can tell what a program does with a string.
    const isPlain = !CLUE.test(bare) && withoutTokens(bare) === bare;
    return isPlain ? { text: bare, hadCredentials: false } : undefined;
  }
  const blanked = isXml ? blankElements(bare) : blankLines(withoutJavaSecrets(bare), format);
  if (blanked === undefined) return undefined;
  const named = withoutTokens(withoutLogins(blanked));
  const text = withoutCredentials(named);
  // If an odd number of quotes was removed, a value was cut in the middle, and the rest of it is
  // still there.
  if ((named.split('"').length - text.split('"').length) % 2 !== 0) return undefined;
  const hasStructure = [...text.matchAll(NAMED_STRUCTURE)].some(([, name = '']) => isSecret(name));
  if (hasStructure || stillHoldsCredential(text)) return undefined;
  return { text, hadCredentials: text !== bare };
}

export function isSecretVariable(name: string): boolean {
  return SECRET_VARIABLE.test(name) || HOST_LOGIN.test(name);
}

/**
 * Returns the value of a variable or a git setting without credentials, or undefined if they cannot
 * be separated from the rest.
 */
export function cleanValue(name: string, value: string): string | undefined {
  // A compiler's `-DMAX_TOKENS=4096` is no credential, and neither is a switch or an empty option.
  const plain = /FLAGS$/.test(name) ? /^(\d*|true|false)$/ : /^(true|false|)$/;
  const unnamed = value.replace(OPTION, (option, key: string, given: string) =>
    isSecret(key) && !plain.test(given) ? '' : option,
  );
  const isProxy = /(^|[_.])proxy$/i.test(name);
  const text = withoutTokens(withoutLogins(isProxy ? unnamed.replace(BARE_LOGIN, '') : unnamed));
  const isSpent = text.trim() === '' && value.trim() !== '';
  // A login may also stand among other settings, as in a connection string or a header.
  const rest = text.replace(OPTION, (option, _, given: string) =>
    plain.test(given) ? '' : option,
  );
  const hasLogin = CLUE.test(rest) && withoutCredentials(rest) !== rest;
  return isSpent || hasLogin || stillHoldsCredential(text) ? undefined : text;
}

/** Whether a shell line has no credential. Part of one cannot be cut out without changing what it does. */
export function isCleanCommand(line: string): boolean {
  // A commit's id is no credential, and neither is a pattern or a placeholder in a password's
  // position.
  const rest = (CLUE.test(line) ? line : line.replace(/\b[\da-f]{40}\b/g, '')).replace(
    /[\w.-]+(?:[=:] ?)(?:\.[*+]|\[[^\]]*\][*+]?|[A-Z_]+\b|\$\w+)/g,
    '',
  );
  return cleanValue('', rest) === rest || rest.trim() === '';
}

function stillHoldsCredential(text: string): boolean {
  return text.includes('PRIVATE KEY') || findKeys(text).length > 0 || LOOSE_LOGIN.test(text);
}

/** Removes Java options such as `-Dpassword=x`, and keeps the other options of the same setting. */
function withoutJavaSecrets(text: string): string {
  return text.replace(OPTION, (option, key: string) =>
    option.startsWith('-D') && isSecret(key) ? '' : option,
  );
}

function isSecret(name: string): boolean {
  return (
    isCredentialName(name) || HOST_LOGIN.test(name) || /(^|_)otp$|^[A-Z\d_]+_(KEY|DSN)$/.test(name)
  );
}

function withoutTellingComments(text: string): string {
  const isTelling = (line: string): boolean =>
    COMMENT.test(line.trimEnd()) &&
    (CLUE.test(line) || withoutTokens(withoutLogins(line)) !== line);
  return text
    .split(/(?<=\n|\r(?!\n))/)
    .filter((line) => !isTelling(line))
    .join('');
}

/** Empties each secret setting. Returns undefined if a credential continues on the next line. */
function blankLines(text: string, format: SettingsFormat): string | undefined {
  const parts = text.split(/(\r\n|\n|\r)/);
  const blanked = parts.map((line, index) => {
    if (line.trim() === '' || COMMENT.test(line)) return line;
    // A line of one word sets nothing that npm knows, and may be a token that was pasted there.
    if (format === 'npmrc' && !/=|^\s*(\[|[a-z]+(-[a-z]+)+\s*$)/.test(line)) return '';
    return blankLine(
      line,
      format,
      () => parts.slice(index + 1).find((it) => it.trim() !== '') ?? '',
    );
  });
  return blanked.includes(undefined) ? undefined : blanked.join('');
}

function blankLine(
  line: string,
  format: SettingsFormat,
  nextLine: () => string,
): string | undefined {
  const [, start = '', name = '', value = ''] = SETTING.exec(line.trimEnd()) ?? [];
  if (HARMLESS.test(value) || VERSION.test(value) || !isSecretSetting(name, value, format))
    return line;
  const quoted = QUOTED.exec(value);
  if (quoted) return `${start}""${quoted[2] ?? ''}`;
  const goesOn =
    format === 'other'
      ? OPEN_VALUE.test(value) || nextLine().search(/\S/) > line.search(/\S/)
      : value.endsWith('\\');
  return goesOn ? undefined : start;
}

/** Gradle's properties have whatever names a build has chosen, so only what is plainly a setting stays. */
function isSecretSetting(name: string, value: string, format: SettingsFormat): boolean {
  if (format === 'npmrc' && name === 'key') return true;
  if (format !== 'properties' || isSecret(name) || name === '') return isSecret(name);
  return !/^(org\.gradle|systemProp|kotlin|android)\./.test(name) && !/^(\w+:\/)?\//.test(value);
}

function blankElements(text: string): string {
  return text
    .replace(XML_LOGINS, '')
    .replace(XML_ELEMENT, (element, name: string, value: string) =>
      isSecret(name) && !HARMLESS.test(value) ? `<${name}></${name}>` : element,
    )
    .replace(XML_PAIR, (pair) =>
      isSecret(/key\s*=\s*["'](.*?)["']/i.exec(pair)?.[1] ?? '') ? '' : pair,
    );
}

/** A user's name over SSH is no secret. Over HTTP it often is the token. */
function withoutLogins(text: string): string {
  return text
    .replace(LOGIN, (login, scheme: string) => {
      const isKept = HOST_AND_PORT.test(login) || /^(\$\{\w+\}:?|[\w-]+:(?=\$))+@$/.test(login);
      return isKept || (/ssh/.test(scheme) && !login.includes(':')) ? login : '';
    })
    .replace(/^.*proxy.*@.*$/gim, (line) => line.replace(BARE_LOGIN, ''));
}

/** Takes out what looks like a token, whatever its name: a word, or part of an address. */
function withoutTokens(text: string): string {
  const isRandom = (run: string): boolean => looksRandom(run) && !readsAsWords(run);
  const isToken = (word: string): boolean =>
    (word.match(/[a-z\d]{16,}/gi) ?? []).some(isRandom) ||
    UUID.test(word) ||
    findKeys(word).length > 0;
  const cleanPath = (path: string): string =>
    path
      .replace(/(?<=^\/t\/)[^/]+/, STAND_IN)
      .replace(/(?<=[?&])([\w-]+)=[^&]+&?/g, (pair, name) => (isSecret(name) ? '' : pair))
      // Azure's feeds name their project by a UUID.
      .replace(/[^/?&=]+/g, (part) =>
        isToken(part) && !(UUID.test(part) && path.includes('/_packaging/')) ? STAND_IN : part,
      );
  const cleanWord = (word: string, at: number, whole: string): string => {
    const isPath = /^(-[A-Z])?[.~]{0,2}\//.test(word) && !word.includes('+') && !word.endsWith('=');
    const isDigest = /sha\d+[:=]$/.test(whole.slice(Math.max(at - 8, 0), at));
    return isPath || isDigest || !isToken(word) ? word : '';
  };
  return text
    .split(CERTIFICATE)
    .map((part, index) =>
      index % 2 === 1 ? part : part.replace(ADDRESS_PATH, cleanPath).replace(WORD, cleanWord),
    )
    .join('');
}

/** Whether most of a short run is syllables, as in `k8s2prod3releases`. A longer one is never trusted. */
function readsAsWords(run: string): boolean {
  const isWord = (piece: string): boolean =>
    /[aeiou]/i.test(piece) && /[g-z]/i.test(piece) && !/[^aeiouy]{4}|[jqxz][^aeiou]/i.test(piece);
  const words = (run.match(/[A-Z][a-z]{2,}|[a-z]{4,}/g) ?? []).filter(isWord);
  return run.length < 24 && words.join('').length >= run.length * 0.6;
}
