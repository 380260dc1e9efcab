/** One command's way through the sandbox: into the view, through the runner, and out again. */

import fs from 'node:fs';
import { join } from 'node:path';
import { HamsterError } from '../platform/errors.ts';
import { BoundedOutput } from './bounded-output.ts';
import { DiskGuard, type Writable } from './disk-guard.ts';
import { passedVariables } from './doors/doors.ts';
import { poetryVariables } from './poetry.ts';
import type { JailLaunch } from './runners/bubblewrap.ts';
import type { Command, Runner } from './runners/runner.ts';
import { quoteWord } from './runners/shell.ts';
import type { CommandRequest, Isolation, SandboxOptions } from './sandbox-api.ts';
import { type Outcome, supervise } from './supervise.ts';
import type { Collected } from './views/collecting.ts';
import type { Showing } from './views/showing.ts';
import { TICK_MS } from './views/signature.ts';
import type { Stage, Visit } from './views/stage.ts';

const MEGABYTE = 1024 * 1024;
const DRAFT_ONLY =
  "Commits and checkouts made here are draft-only: apply takes files, never the draft's git history.";

export interface Venue {
  options: SandboxOptions;
  stage: Stage;
  runner: Runner;
  isolation: Isolation;
}

export interface Launched {
  output: BoundedOutput;
  /** The secret files that the view lacks. */
  hidden: string[];
  /** Settles once the command has ended and its writes are in the draft. */
  finished: Promise<Outcome & Collected>;
}

/** `stop` ends the command. The request's own signal covers only the wait for the view. */
export async function launch(
  { options, stage, runner, isolation }: Venue,
  request: CommandRequest,
  { stop, isJob }: { stop: AbortSignal; isJob: boolean },
): Promise<Launched> {
  const { settings } = options;
  const command = describeCommand(request.command);
  if (command.includes('\0')) {
    throw new HamsterError('A command cannot hold a NUL character.', {
      hint: "Have the shell make one, as with `printf '\\0'`.",
    });
  }
  const visit: Visit = {
    command,
    activity: request.activity,
    isCheck: request.isCheck,
    isJob,
    changed: [],
    ignored: [],
    dropped: [],
    notes: [],
  };
  const showing = await stage.enter(visit, isolation.view, {
    ...isolation,
    signal: request.signal,
    isCheck: request.isCheck,
  });
  try {
    const output = new BoundedOutput(showing.secrets.mask);
    const maxOutputBytes = settings.maxOutputMb * MEGABYTE;
    const disk = new DiskGuard(showing.context.layer.folder, settings.minFreeMb * MEGABYTE);
    const startedAt = Date.now() - TICK_MS;
    const supervision = { ...request, signal: stop, output, maxOutputBytes, disk };
    const logSize = headLogSize(showing);
    const { outcome } = await supervise(runner, launchOf(options, request, showing), supervision);

    const finished = outcome
      .then((ended) => {
        if (ended.ending !== 'disk-limit') return ended;
        // To collect its writes would be to store them all a second time.
        visit.activity = undefined;
        const { note, removed } = disk.giveBack(writablesOf(showing), startedAt);
        visit.givenBack = removed
          .filter((it) => it.shown === showing.view.root)
          .map((it) => it.path);
        visit.notes.push(note);
        return ended;
      })
      .finally(() => {
        if (headLogSize(showing) !== logSize) visit.notes.push(DRAFT_ONLY);
        return stage.leave(visit);
      })
      .then((ended) => ({
        ...ended,
        changed: visit.changed.sort(),
        dropped: visit.dropped.sort(),
        ignored: visit.ignored.sort(),
        notes: visit.notes,
      }));
    return { output, hidden: [...showing.context.hidden.files.keys()], finished };
  } catch (error) {
    await stage.leave(visit);
    throw error;
  }
}

export function describeCommand(command: Command): string {
  return typeof command === 'string' ? command : command.map(quoteWord).join(' ');
}

function launchOf(
  options: SandboxOptions,
  request: CommandRequest,
  showing: Showing,
): Omit<JailLaunch, 'onOutput'> {
  const { command, input, network = false, publish = [] } = request;
  const startFolder = request.startFolder ?? options.startFolder;
  // Starting in the root instead could turn a command meant for one folder on all of them.
  showing.makeFolder(startFolder);
  const variables = {
    ...poetryVariables(describeCommand(command)),
    ...passedVariables(options.settings),
    ...request.variables,
  };
  return {
    ...(showing.view.adapt?.({ command, variables }) ?? { command, variables }),
    input,
    network,
    publish,
    startFolder,
    viewFolder: showing.view.folder,
    cacheFolder: showing.context.layer.caches,
    ...showing.view.jailExtras,
  };
}

function writablesOf({ view, context: { layer, project } }: Showing): Writable[] {
  const others = [join(layer.folder, 'tmp'), join(project.folder, 'home'), layer.caches];
  return [{ own: view.ownRoot, shown: view.root }, ...others.map((own) => ({ own, shown: own }))];
}

/** Git adds a line to this log whenever HEAD moves. A command may leave anything in its place. */
function headLogSize({ view }: Showing): number {
  try {
    return fs.lstatSync(join(view.gitFolder, 'logs/HEAD')).size;
  } catch {
    return 0;
  }
}
