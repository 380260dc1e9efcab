/**
 * A failure is old only if the user would see it too. This tells when its output names something
 * that they have and a jail lacks, and which setting would let it in.
 */

import { posix } from 'node:path';
import escapeStringRegexp from 'escape-string-regexp';
import { isDraftPath } from '../draft/paths.ts';
import {
  describeDoor,
  findClosedDoors,
  needsNetwork,
  VARIABLE_NAME,
} from '../sandbox/closed-doors.ts';
import { isDependency } from '../sandbox/ignored.ts';
import { readIfAllowed } from '../sandbox/jail/host-paths.ts';
import type { Site } from './site.ts';
import { SOURCE_FILE } from './weakened-tests.ts';

const MOST_FILES = 50;
const NO_NETWORK =
  'It needs the network, which checks do not get. `hamster exec --network` runs it with one.';

/** Undefined if `output` names nothing of the kind. */
export async function findClosedDoor(site: Site, output: string): Promise<string | undefined> {
  const { isJail } = await site.sandbox.isolation();
  const projectRoot = site.draft.project.original.root;
  const [door] = findClosedDoors({ ...site, output, projectRoot, isJail, hasNetwork: false });
  const isOffline = isJail && door?.setting !== 'passEnv' && needsNetwork(output);
  const wall = isOffline ? NO_NETWORK : door && describeDoor(door);
  return hiddenFile(site, output, 'It names') ?? wall ?? hiddenFromTest(site, output);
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
  const named = new Set(output.match(VARIABLE_NAME));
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
