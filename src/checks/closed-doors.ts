/**
 * A failure is old only if the user would see it too. This tells when its output names something
 * that they have and a jail lacks, and which setting would let it in.
 */

import fs from 'node:fs';
import { homedir } from 'node:os';
import { posix } from 'node:path';
import escapeStringRegexp from 'escape-string-regexp';
import { isDraftPath } from '../draft/paths.ts';
import { passedVariables } from '../sandbox/doors/doors.ts';
import { MISSING, NETWORK_FAILURE } from '../sandbox/hints.ts';
import { isDependency } from '../sandbox/ignored.ts';
import { findJailPaths } from '../sandbox/runners/find-jail-paths.ts';
import { contains } from '../sandbox/runners/jail-paths.ts';
import { hostVariables, jailVariables } from '../sandbox/runners/variables.ts';
import { readIfAllowed } from '../sandbox/secret-search.ts';
import type { Site } from './site.ts';
import { SOURCE_FILE } from './weakened-tests.ts';

const LONGEST_LINE = 2000;
const MOST_FILES = 50;
const REFUSED =
  /ECONNREFUSED|connection refused|could not connect|can't connect|failed to connect/i;
const LOCAL_PORT =
  /(?:localhost|127\.0\.0\.1|::1)["'\])]*(?::|,? ?(?:\(.*?\),? )?port[ =]?)(\d{2,5})/i;
/** Only a name such as `API_URL`. `TERM` and `USER` are words too, and no test wants them by name. */
const VARIABLE = /\b[A-Z][A-Z\d]*(?:_[A-Z\d]+)+\b|\b(?:TOKEN|SECRET|PASSWORD)\b/g;

/** Undefined if `output` names nothing of the kind. */
export async function findClosedDoor(site: Site, output: string): Promise<string | undefined> {
  const { isJail } = await site.sandbox.isolation();
  const named = new Set(output.match(VARIABLE));
  const door = hiddenFile(site, output, 'It names') ?? missingVariable(site, named, isJail);
  const wall = (): string | undefined => closedNetwork(site, output) ?? fileOutside(site, output);
  return door ?? (isJail ? wall() : undefined) ?? hiddenFromTest(site, output);
}

/** A test may fall back to a default without a word, so the files that the output names are read. */
function hiddenFromTest(site: Site, output: string): string | undefined {
  const { original } = site.draft.project;
  if (site.sandbox.secrets.hidden.files.size === 0) return undefined;
  const paths = output.split(/[^\w./@-]+/).filter((word) => SOURCE_FILE.test(word));
  for (const mention of [...new Set(paths)].slice(0, MOST_FILES)) {
    const path = posix.normalize(mention.replace(/^\/+/, '/').replace(`${original.root}/`, ''));
    const isOwn = isDraftPath(path) && !isDependency(path) && original.stat(path)?.isFile();
    const text = isOwn ? readIfAllowed(original.fileOf(path)) : undefined;
    const door = text && hiddenFile(site, text.replace(/dotenv/g, ' .env '), `${path} names`);
    if (door) return door;
  }
  return undefined;
}

function hiddenFile({ draft, sandbox }: Site, output: string, lead: string): string | undefined {
  const named = new Set(output.match(VARIABLE));
  for (const path of sandbox.secrets.hidden.files.keys()) {
    const name = new RegExp(
      `(?<![\\w.-])${escapeStringRegexp(posix.basename(path))}(?![\\w-]|\\.\\w)`,
    );
    const text = readIfAllowed(draft.project.original.fileOf(path)) ?? '';
    const defined = [...text.matchAll(/^\W*(?:export )?(\w+)\s*[=:]/gm)].map(([, it = '']) => it);
    const variable = defined.find((it) => named.has(it));
    if (!variable && !name.test(output)) continue;
    const what = variable ? `${variable}, from the secret file ${path}` : `the secret file ${path}`;
    return `${lead} ${what}, which commands do not get. The setting \`reveal\` gives it to them.`;
  }
  return undefined;
}

function missingVariable(
  { settings }: Site,
  named: Set<string>,
  isJail: boolean,
): string | undefined {
  const sources = { inherited: process.env, passed: passedVariables(settings), tempFolder: '' };
  const given = isJail ? jailVariables({ ...sources, homeFolder: '' }) : hostVariables(sources);
  const name = [...named].find((it) => process.env[it] !== undefined && given[it] === undefined);
  return name && `It names ${name}, which commands do not get. The setting \`passEnv\` passes it.`;
}

function closedNetwork({ settings }: Site, output: string): string | undefined {
  if (NETWORK_FAILURE.test(output)) {
    return 'It needs the network, which checks do not get. `hamster exec --network` runs it with one.';
  }
  const port = REFUSED.test(output) ? LOCAL_PORT.exec(output)?.[1] : undefined;
  if (!port || settings.services.map(String).includes(port)) return undefined;
  return `It needs port ${port}, which a jail cannot reach. The setting \`services\` opens it.`;
}

/** A file that the output calls missing, though the user has it. */
function fileOutside({ draft, folders }: Site, output: string): string | undefined {
  const projectRoot = draft.project.original.root;
  const { readable, caches, hidden } = findJailPaths({ projectRoot, folders });
  const shown = [projectRoot, '/dev', '/proc', ...readable, ...caches.map(({ path }) => path)];
  const isShown = (file: string): boolean =>
    shown.some((folder) => contains(folder, file) || contains(file, folder)) &&
    !hidden.some((folder) => contains(folder, file));
  const file = output
    .split('\n')
    .filter((line) => MISSING.test(line) || REFUSED.test(line))
    .flatMap(
      (line) => line.slice(0, LONGEST_LINE).match(/(?<![\w.:/])~?\/[\w.@+-]+\/[\w.@+/-]*\w/g) ?? [],
    )
    .map((path) => posix.normalize(path.replace(/^~/, homedir())))
    .find((path) => !isShown(path) && !contains(folders.state, path) && fs.existsSync(path));
  if (!file) return undefined;
  const setting = fs.statSync(file).isSocket() ? 'services' : 'reveal';
  return `It names ${file}, which a jail does not have. The setting \`${setting}\` shows it.`;
}
