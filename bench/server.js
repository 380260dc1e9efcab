/** Twenty deliveries at once on a real `hamster serve`, watched by a hundred pages. */

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { git } from './support/large-project.js';
import { withParts } from './support/with-parts.js';

const LAUNCHER = fileURLToPath(new URL('../bin/hamster.js', import.meta.url));
const WAIT_MS = 25_000;
const SAMPLE_MS = 500;

export function measure({ launcher = LAUNCHER, deliveries = 20, pages = 100 } = {}) {
  return withParts('model', async ({ startScriptedModel, removeTree }) => {
    const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'hamster-bench-')));
    const model = await startScriptedModel([], { otherwise: workersMeeting(deliveries) });
    const hamster = { HAMSTER_HOME: join(scratch, 'state'), HAMSTER_KEYCHAIN: 'off' };
    const endpoint = { HAMSTER_BASE_URL: model.url, HAMSTER_MODEL: 'test/model' };
    const env = { PATH: process.env.PATH, HOME: scratch, ...hamster, ...endpoint };
    const options = { env, stdio: ['ignore', 'pipe', 'inherit'] };
    const server = spawn(process.execPath, [launcher, 'serve', '--port=0'], options);
    const closed = once(server, 'close');
    try {
      const call = await signIn(server);
      const repos = [{ source: makeSource(join(scratch, 'app'), deliveries), test: 'true' }];
      await call('/environments', { name: 'app', repos });
      await readAll(call, '/environments/app/log');
      return [await underLoad(call, server.pid, { deliveries, pages })];
    } finally {
      server.kill();
      await closed;
      await model.close();
      removeTree(scratch);
    }
  });
}

/** Each runs a command, and none ends until all have, so all the sandboxes are up at once. */
function workersMeeting(amount) {
  const waiting = [];
  return async ({ messages }) => {
    if (!messages.some(({ role }) => role === 'assistant')) {
      return { calls: [{ name: 'run_sandbox_command', args: { command: 'echo new > new.txt' } }] };
    }
    await new Promise((resolve) => {
      if (waiting.push(resolve) >= amount) for (const release of waiting) release();
    });
    return 'Done.';
  };
}

async function underLoad(call, pid, { deliveries, pages }) {
  const { cursor: start } = await call('/changes');
  const idle = memoryOf(pid);
  let peak = idle;
  const sampler = setInterval(() => {
    peak = Math.max(peak, memoryOf(pid));
  }, SAMPLE_MS).unref();

  const begun = Array.from({ length: deliveries }, (_, number) =>
    call('/deliveries', { environment: 'app', brief: `brief-${number}` }),
  );
  const hasEnded = ({ type, status }) => type === 'delivery' && !/queued|running/.test(status);
  const readChanges = (onPage) =>
    readAll(call, '/changes', start, async (items) => {
      await onPage?.();
      return items.filter(hasEnded).length >= deliveries;
    });
  // As a delivery's page does: it follows both feeds, and reads the delivery after each change.
  const watch = async (place, onPage) => {
    const path = `/deliveries/${(await begun[place % deliveries]).id}`;
    const feeds = [readChanges(() => onPage?.(path)), readAll(call, `${path}/events`)];
    return (await Promise.all(feeds)).flat().map((item) => JSON.stringify(item));
  };
  const seen = await Promise.all(Array.from({ length: pages }, (_, place) => watch(place, call)));
  clearInterval(sampler);

  const unshipped = (await call('/deliveries')).find(({ status }) => status !== 'shipped');
  if (unshipped) throw new Error(`${unshipped.id} did not ship: ${unshipped.problem}`);
  const stored = await Promise.all(begun.map((_, place) => watch(place)));
  const matches = seen.flatMap((got, place) =>
    stored[place % deliveries].map((item, at) => item === got[at]),
  );
  const lost = matches.filter((isSame) => !isSame).length;
  const megabytes = (kilobytes) => `${(kilobytes / 1024).toFixed(0)} MB`;
  return {
    name: `Events lost by ${pages} pages on ${deliveries} deliveries at once, to all`,
    ratio: lost / matches.length,
    target: 0,
    detail: `${lost} of ${matches.length}; ${megabytes((peak - idle) / deliveries)} resident a delivery at the peak, sandboxes included, over ${megabytes(idle)} idle`,
  };
}

async function readAll(call, path, start = 0, isEnough = () => false) {
  const items = [];
  for (let after = start; ; ) {
    const page = await call(`${path}?after=${after}&waitMs=${WAIT_MS}`);
    items.push(...page.items);
    if (page.isLast || (await isEnough(items))) return items;
    after = page.cursor;
  }
}

async function signIn(server) {
  for await (const line of createInterface(server.stdout)) {
    const [, origin, token] = /^(.+)\/#\/admin-link\/(.+)$/.exec(line) ?? [];
    if (!token) continue;
    const headers = { origin };
    const call = async (path, body) => {
      const sending = body && { method: 'POST', body: JSON.stringify(body) };
      const response = await fetch(`${origin}/api${path}`, { headers, ...sending });
      if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
      headers.cookie ??= response.headers.get('set-cookie').split(';')[0];
      return response.json();
    };
    await call('/session/admin-link', { token });
    server.stdout.resume();
    return call;
  }
  throw new Error('The server printed no admin link.');
}

/** In kilobytes, of a process and all below it. A shared page counts once for each. */
function memoryOf(root) {
  const listing = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,rss='], { encoding: 'utf8' });
  const rows = listing.split('\n').map((line) => line.trim().split(/\s+/).map(Number));
  const total = ([pid, , size]) =>
    rows.filter(([, parent]) => parent === pid).reduce((sum, row) => sum + total(row), size);
  return total(rows.find(([pid]) => pid === root));
}

function makeSource(root, briefs) {
  for (let number = 0; number < briefs; number++) {
    const folder = join(root, '.hamster/team/briefs', `brief-${number}`);
    mkdirSync(join(folder, 'tasks'), { recursive: true });
    writeFileSync(join(folder, 'brief.md'), `---\ntitle: "Brief ${number}"\n---\n`);
    const fields = `display_id: "T-${number + 1}"\ntitle: "Add a file"`;
    writeFileSync(join(folder, `tasks/T-${number + 1}.md`), `---\n${fields}\n---\n`);
  }
  const author = ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.com'];
  git(root, 'init', '--quiet');
  git(root, 'add', '--all');
  git(root, ...author, 'commit', '--quiet', '--message=Start');
  return root;
}
