/** Picks the view and the runner, and says what they cannot promise. */

import { HamsterError } from '../platform/errors.ts';
import { describeDoors } from './doors/doors.ts';
import { makeCommandFolders, withPlainFolders } from './plain-folders.ts';
import { probeOnce, probeRunner } from './probe-cache.ts';
import { bubblewrapRunner } from './runners/bubblewrap.ts';
import { hostRunner } from './runners/host.ts';
import type { Probe, RunnerContext, RunnerKind, RunnerName } from './runners/runner.ts';
import type { Isolation, SandboxOptions } from './sandbox-api.ts';
import { findObstacle, probeOverlay } from './views/overlay/probe.ts';

const RUNNERS: Record<RunnerName, () => Promise<RunnerKind>> = {
  bubblewrap: async () => bubblewrapRunner,
  seatbelt: async () => (await import('./runners/seatbelt.ts')).seatbeltRunner,
  docker: async () => (await import('./runners/docker/runner.ts')).dockerRunner,
  host: async () => hostRunner,
};

/** The jails that `auto` tries on each system, best first. */
const JAILS: Partial<Record<NodeJS.Platform, RunnerName[]>> = {
  linux: ['bubblewrap', 'docker'],
  darwin: ['seatbelt', 'docker'],
};

const NO_JAIL =
  'Commands run in a copy of the project, with no jail: one that names a path outside the copy, such as the real project, can read and change it.';
const OTHER_PATH =
  "Commands see the draft at another path than the project's. Links, shebangs and editable installs are redirected there, but any other absolute path to the project is not.";
const SHARED_LOOPBACK =
  "Seatbelt shares this machine's loopback: commands can reach any server on localhost, such as your database, and undo cannot reach what they write there.";

export interface Pair {
  kind: RunnerKind;
  isolation: Isolation;
}

type Failure = Extract<Probe, { works: false }>;

export function runnerContextOf(options: SandboxOptions): RunnerContext {
  const { draft, settings, folders, confirm, notify } = options;
  const projectRoot = draft.project.original.root;
  return { settings, folders, projectRoot, ...makeCommandFolders(options), confirm, notify };
}

export async function choosePair(options: SandboxOptions): Promise<Pair> {
  const notes: string[] = [];
  const context = runnerContextOf(options);
  const kind = await chooseRunner(context, notes);
  const view = await chooseView(context, kind.name, notes);
  const { name: runner, isJail, showsProjectPath } = kind;
  if (!isJail) notes.push(NO_JAIL);
  else if (!showsProjectPath) notes.push(OTHER_PATH);
  if (runner === 'seatbelt') notes.push(SHARED_LOOPBACK);
  const doors = describeDoors(options.settings);
  const isolation = { runner, view, isJail, showsProjectPath, notes, doors };
  return { kind: withPlainFolders(kind, options), isolation };
}

/** Tries everything that this system could offer, with no remembered result. */
export async function probeAll(
  context: RunnerContext,
): Promise<{ name: RunnerName | 'overlay'; probe: Probe }[]> {
  const results: { name: RunnerName | 'overlay'; probe: Probe }[] = [];
  for (const name of [...jailsOfThisSystem(), 'host' as const]) {
    const probe = await (await RUNNERS[name]()).probe(context);
    results.push({ name, probe });
    if (name !== 'bubblewrap') continue;
    const overlay = probe.works ? (findObstacle(context) ?? (await probeOverlay(context))) : probe;
    results.push({ name: 'overlay', probe: overlay });
  }
  return results;
}

function jailsOfThisSystem(): RunnerName[] {
  return JAILS[process.platform] ?? ['docker'];
}

async function chooseRunner(context: RunnerContext, notes: string[]): Promise<RunnerKind> {
  const { settings } = context;
  const needsBubblewrap = settings.runner === 'auto' && settings.view.kind === 'overlay';
  const named = needsBubblewrap ? 'bubblewrap' : settings.runner;
  for (const name of named === 'auto' ? jailsOfThisSystem() : [named]) {
    const kind = await RUNNERS[name]();
    const probe = await probeRunner(kind, context);
    if (probe.works) return kind;
    if (named !== 'auto') throw refusal(`The ${name} runner`, probe, 'HAMSTER_RUNNER');
    notes.push(fallbackNote(name, probe));
  }
  return hostRunner;
}

async function chooseView(
  context: RunnerContext,
  runner: RunnerName,
  notes: string[],
): Promise<Isolation['view']> {
  const named = context.settings.view.kind;
  if (named === 'clone' || (named === 'auto' && runner !== 'bubblewrap')) return 'clone';
  const probe: Probe =
    runner === 'bubblewrap'
      ? (findObstacle(context) ??
        (await probeOnce(context, 'overlay', () => probeOverlay(context))))
      : { works: false, reason: `it needs the bubblewrap runner, not ${runner}` };
  if (probe.works) return 'overlay';
  if (named === 'overlay') throw refusal('The overlay view', probe, 'HAMSTER_VIEW');
  notes.push(fallbackNote('the overlay view', probe));
  return 'clone';
}

function refusal(subject: string, { reason, fix }: Failure, variable: string): HamsterError {
  const hint = fix ?? `Set ${variable}=auto to use what works here.`;
  return new HamsterError(`${subject} does not work here: ${sentence(reason)}`, { hint });
}

function fallbackNote(subject: string, { reason, fix }: Failure): string {
  return `Not using ${subject}: ${sentence(reason)}${fix ? ` ${fix}` : ''}`;
}

function sentence(text: string): string {
  return text.endsWith('.') ? text : `${text}.`;
}
