/** Decides which files hold secrets, from their names and their contents. */

import { posix } from 'node:path';
import type { Ignore } from 'ignore';
import ignore from 'ignore';

/** The one setting that these rules read: more patterns that mark a file as secret. */
export interface SecretSettings {
  secrets: { paths: readonly string[] };
}

/** What a file's name suggests about its contents. */
export type Suspicion =
  /** It holds secrets, whatever is in it. */
  | 'secret'
  /** It usually does. If git tracks it, it counts only when it has a secret value. */
  | 'likely'
  /** A tool's settings, which commands need, and which may have a token among them. */
  | 'settings'
  /** Part of the program, which has to stay as it is. Only the credentials in it are masked. */
  | 'code';

/**
 * Makes a pattern for paths that end in one of `patterns`, starting at a whole file or folder name.
 */
const endingIn = (patterns: string): RegExp =>
  new RegExp(`(?:^|/)(?:${patterns.trim().split(/\s+/).join('|')})$`, 'i');

const DATA = '(?:json|ya?ml|toml|ini|cfg|conf|properties|xml|txt|csv|env|plist|xcconfig)';

const NAMES: [Suspicion, RegExp][] = [
  [
    'secret',
    endingIn(String.raw`
      \.env(?:rc|[._~-][^/]*|rc[.~][^/]*)?  \.envs/.+  \.Renviron  \.dev\.vars(?:\.[^/]*)?
      id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?  [^/]*\.(?:key|p12|pfx|ppk|p8|kdbx)
      [^/]*(?:priv[^/]*|(?<!pub(?:lic)?[._-]?)key)\.pem
      [._]netrc  \.pgpass  pgpass\.conf  \.git-credentials  \.vault[_-](?:token|pass)[^/]*
      \.(?:aws|gem|cargo)/credentials(?:\.toml)?  credentials\.tfrc\.json  \.dockercfg
      \.docker/config\.json  \.kube/config  \.s3cfg  \.boto  \.streamlit/secrets\.toml`),
  ],
  [
    'likely',
    endingIn(String.raw`
      [^/]+\.env(?:\.local|\.json|\.bak|~)?  env\.(?:local|dev|prod|production|staging)  \.flaskenv
      [^/]*\.tfvars(?:\.json)?  [^/]*\.tfstate(?:\.[^/]*)?
      \.?(?:secrets?|credentials)(?:(?:[._-][^/]*)?\.${DATA})?  [^/]+[._-]secrets?\.${DATA}
      [^/]+\.secrets?  client_secret[^/]*\.json  \.?token(?:\.txt|\.json)?
      (?:[^/]*\.)?kubeconfig(?:\.ya?ml)?  [^/]*\.(?:jks|keystore|keytab|ovpn)  \.htpasswd
      \.my(?:login)?\.cnf  rclone\.conf  \.secrets/[^/]+  secrets/[^/.]+(?:\.txt)?`),
  ],
  [
    'settings',
    endingIn(String.raw`
      \.npmrc  \.yarnrc(?:\.yml)?  \.?bunfig\.toml  \.pypirc  pip\.(?:conf|ini)  uv\.toml
      auth\.(?:json|toml)  \.condarc  \.cargo/config(?:\.toml)?  \.bundle/config  \.gemrc
      settings\.xml  (?:gradle|local|key|keystore|sentry)\.properties  nuget\.config
      \.gitconfig  \.lfsconfig  \.terraformrc  \.sentryclirc  \.?mcp\.json
      local\.settings\.json  appsettings\.[^/]+\.json  config/database\.yml`),
  ],
  [
    'code',
    endingIn(String.raw`
      (?:local_settings|settings_local|secrets?|credentials)\.(?:py|[cm]?[jt]s|php|rb|exs?)
      [^/]+\.secret\.exs  wp-config\.php  application(?:-[^/]+)?\.(?:ya?ml|properties)`),
  ],
];

/** Every name above has one of these in it. Most paths have none, and are passed over quickly. */
const HINT =
  /env|rc|key|id_|pass|secret|cred|token|conf|settings|auth|\.(?:dev|p[128efpr]|kdbx|vault|docker|s3|boto|tf|jks|ovpn|my)|bunfig|pip\.|uv\.|mcp\.|properties|application/i;
const EXAMPLE = /[._-](example|sample|template|tmpl|dist|defaults|schema)(\.|$)|\.d\.ts$/i;
/**
 * Files in these folders only mention secrets: translated labels, workflows and chart templates.
 */
const ABOUT_SECRETS =
  /(^|\/)(locales?|i18n|l10n|lang|langs|translations?|messages|templates|\.github\/workflows)\//i;
/** A header with key material after it, on the next line or, in JSON, after an escaped break. */
const PRIVATE_KEY =
  /-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn])+(?:Proc-Type|Version:|Comment:|[\w+/=-]{8})(?<!-----END)|^PuTTY-User-Key-File-\d|^AGE-SECRET-KEY-1/m;
const PUBLIC_BLOCK = /-----BEGIN (?![A-Z\d ]*PRIVATE)[A-Z\d ]+-----/;
/** Code, prose and media. Such a file stays visible, and a key in it is masked by its format. */
const NEVER_A_KEY =
  /\.(?:[cm]?[jt]sx?|py[ci]?|go|rs|rb|java|class|kts?|scala|cs|swift|php|exs?|[ch](?:pp|c)?|mm?|dart|lua|sh|sql|vue|svelte|astro|html?|s?css|less|mdx?|rst|map|snap|lock|svg|png|jpe?g|gif|webp|ico|woff2?|ttf|pdf|zip|gz|jar|wasm|[oad]|so|rlib|rmeta|po|proto)$/i;

/** A key of 16,384 bits with a chain of certificates takes under half of this. */
export const MAX_KEY_FILE_BYTES = 64 * 1024;

const compiled = new WeakMap<readonly string[], Ignore>();

/** `path` is relative to the project's root. */
export function suspicionOf(path: string, settings: SecretSettings): Suspicion | undefined {
  if (matchesPatterns(path, settings.secrets.paths)) return 'secret';
  if (!HINT.test(path) || EXAMPLE.test(posix.basename(path))) return undefined;
  const suspicion = NAMES.find(([, pattern]) => pattern.test(path))?.[0];
  return suspicion === 'secret' || !ABOUT_SECRETS.test(path) ? suspicion : undefined;
}

/** A cheap first test, which is false for most names. */
export function maySuggestSecret(name: string): boolean {
  return HINT.test(name);
}

/** Whether its name alone makes a file secret, even if the user has revealed it. */
export function isSecretPath(path: string, settings: SecretSettings): boolean {
  return suspicionOf(path, settings) === 'secret';
}

/** Whether a file of this name is worth reading, to see if it is a private key. */
export function mayBeKeyFile(path: string): boolean {
  return !NEVER_A_KEY.test(path);
}

/** A `.pem` file is a key unless it shows that it is a certificate or the like. */
export function isKeyFile(path: string, text: string): boolean {
  if (!mayBeKeyFile(path) || text.length > MAX_KEY_FILE_BYTES) return false;
  return PRIVATE_KEY.test(text) || (/\.pem$/i.test(path) && /\S/.test(text) && !isPublic(text));
}

/** Whether it is a certificate or a public key, with no private key beside it. */
export function isPublic(text: string): boolean {
  return PUBLIC_BLOCK.test(text) && !text.includes('PRIVATE KEY');
}

/** The paths at which an example of the secret file at `path` may lie, the likeliest first. */
export function examplePathsOf(path: string): string[] {
  return ['.example', '.sample', '.template'].map((ending) => path + ending);
}

/** Whether one of `patterns`, written as in `.gitignore`, matches. A folder ends in a slash. */
export function matchesPatterns(path: string, patterns: readonly string[]): boolean {
  if (patterns.length === 0 || path === '') return false;
  let rules = compiled.get(patterns);
  if (!rules) {
    const anchored = patterns.map((pattern) => pattern.trim().replace(/^\.\//, '/'));
    rules = ignore({ allowRelativePaths: true }).add(anchored);
    compiled.set(patterns, rules);
  }
  return rules.ignores(path);
}
