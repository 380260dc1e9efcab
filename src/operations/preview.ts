/** Lets the user's browser reach a server that runs the draft's code. */

import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { HamsterError, UsageError } from '../platform/errors.ts';
import { count, headline } from '../platform/wording.ts';
import type { Job, Sandbox } from '../sandbox/index.ts';
import type { Dialogue } from './dialogue.ts';
import { activityFor } from './exec.ts';
import type { InteractiveAgent } from './turn.ts';

const HOST = '127.0.0.1';
const PATIENCE_MS = 15_000;
const POLL_MS = 100;
const EXAMPLE = 'For example: /preview 3000 npm run dev';

/** Starts `command`, or else restarts a job that runs already. It says when the server answers. */
export async function startPreview(
  agent: InteractiveAgent,
  { port, command: given }: { port: number; command: string | undefined },
  dialogue: Dialogue,
): Promise<void> {
  if (!(port >= 1 && port <= 65_535)) {
    throw new UsageError("/preview needs the server's port, from 1 to 65535.", EXAMPLE);
  }
  const { sandbox } = agent.session.workspace;
  const { signal } = dialogue;
  const command = given ?? (await takeOverJob(sandbox, dialogue));
  if (command === undefined) return;

  await checkFree(port);
  await agent.prepareCommands(signal);
  const activity = activityFor(command);
  const job = await sandbox.start({ command, activity, publish: [port], signal });
  dialogue.say(await awaitServer(job, `http://${HOST}:${port}`, signal));
}

function runningJobs(sandbox: Sandbox): Job[] {
  return sandbox.jobs().filter((job) => !job.exit);
}

export async function stopJobs(sandbox: Sandbox, dialogue: Dialogue): Promise<void> {
  const { length } = runningJobs(sandbox);
  await sandbox.settle();
  dialogue.say(`Stopped ${count(length, 'background command')}.`);
}

/** A port is published when a command starts, so a server that already runs must start again. */
async function takeOverJob(sandbox: Sandbox, dialogue: Dialogue): Promise<string | undefined> {
  const jobs = runningJobs(sandbox);
  if (jobs.length === 0) throw new UsageError('No server runs in the draft. Name one.', EXAMPLE);
  const options = jobs.map((job) => ({ label: headline(job.command), value: job }));
  const job = jobs.length === 1 ? jobs[0] : await dialogue.choose('Which is the server?', options);
  await job?.stop();
  return job?.command;
}

/** Without a jail nothing else would notice, and the project's own server could pass for the draft's. */
async function checkFree(port: number): Promise<void> {
  const probe = createServer().listen(port, HOST);
  await once(probe, 'listening').catch(() => {
    throw new HamsterError(`Port ${port} is in use or reserved.`, {
      hint: 'Stop what is using it, or run the server on another port.',
    });
  });
  await once(probe.close(), 'close');
}

async function awaitServer(job: Job, url: string, signal: AbortSignal): Promise<string> {
  const patience = AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]);
  const lifetime = 'It runs until /preview stop, or an apply, undo, discard or sync.';
  while (!job.exit && !patience.aborted) {
    if (await answers(url, patience)) return `The draft's server is at ${url}\n${lifetime}`;
    await sleep(POLL_MS);
  }
  const state = job.exit
    ? `\`${headline(job.command)}\` ended with exit ${job.exit.code} before it answered at ${url}.`
    : `The server has not answered at ${url} yet. ${lifetime}`;
  return `${job.readOutput().trimEnd()}\n${state}`.trimStart();
}

function answers(url: string, signal: AbortSignal): Promise<boolean> {
  return fetch(url, { method: 'HEAD', redirect: 'manual', signal }).then(
    () => true,
    () => false,
  );
}
