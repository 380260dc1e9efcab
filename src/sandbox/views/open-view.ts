import fs from 'node:fs';
import { uptime } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Draft } from '../../draft/draft.ts';
import type { Changes, Entry } from '../../draft/entry.ts';
import { fileChangesOf } from '../../draft/entry.ts';
import { statIn } from '../../draft/files/confined.ts';
import { gitStateOf } from '../../draft/files/git-folders.ts';
import { listFolder } from '../../draft/files/walk.ts';
import { isGitPath } from '../../draft/paths.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import { matchesPatterns } from '../../platform/secrets/names.ts';
import { listSome } from '../../platform/wording.ts';
import { BUILT_IN_IGNORES } from '../ignored.ts';
import { openUpWork } from '../overlays.ts';
import type { Secrets } from '../project-secrets.ts';
import { cloneView } from './clone/view.ts';
import type { Collected, WritingCommand } from './collecting.ts';
import { collectWrites } from './collecting.ts';
import { ViewFolders } from './folders.ts';
import { listCommits, restoreWithheld, withhold } from './held-back.ts';
import { ViewLayer } from './layer.ts';
import { forgetRemovedOutput } from './output.ts';
import { describeStale, isOutputStale, setAside } from './output-transfer.ts';
import { overlayView } from './overlay/view.ts';
import type { PlacingPlan } from './placing.ts';
import { Placer, planOpening, planUpdate } from './placing.ts';
import type { FolderScope, OpenOptions, View, ViewContext, ViewKind, ViewName } from './view.ts';
import { readMarker, removeMarker, signMarker, writeMarker } from './view-lock.ts';

const KINDS: Record<ViewName, ViewKind> = { overlay: overlayView, clone: cloneView };

export interface OpenViewOptions extends Omit<ViewContext, 'project' | 'layer' | 'hidden'> {
  draft: Draft;
  secrets: Secrets;
  lastRead?(path: string): Entry | undefined;
  hasReadAll?(path: string): boolean;
}

/**
 * One opening of a view, from before a command starts until none is left running. A marker on
 * the disk lets a later process finish it. The caller holds the draft's view lock throughout.
 */
export class OpenView {
  readonly view: View;
  readonly context: ViewContext;
  readonly secrets: Secrets;
  private readonly options: OpenViewOptions;
  private readonly placer: Placer;
  private readonly folders: ViewFolders;
  private readonly gitState: string;

  /** Where the last collection looked, unless that was everywhere. */
  private lookedAt: FolderScope | undefined;
  /** While it rests: the marker as it was left. Any other process that takes the view changes that. */
  private restingMarker: string | undefined;

  static open(options: OpenViewOptions, kind: ViewName, how: OpenOptions): Promise<OpenView> {
    return OpenView.openWith(options, kind, how, (context) => KINDS[kind].open(context, how));
  }

  private static async openWith(
    options: OpenViewOptions,
    kind: ViewName,
    how: OpenOptions,
    openView: (context: ViewContext) => Promise<View>,
  ): Promise<OpenView> {
    const context = contextOf(options);
    const { project, layer } = context;
    const stale = isOutputStale(options.draft) ? setAside(options.draft, layer) : undefined;
    if (stale) context.notify(describeStale(stale));
    const plan = tidyLayer(options.draft, context, kind, how);

    const showing = new OpenView(options, context, await openView(context));
    try {
      showing.markUnwritten();
      await showing.view.show();
      layer.seenAt = showing.view.redirect?.to ?? project.original.root;
      showing.placer.place(plan, { hasJobs: false });
      showing.freshen(how);
      showing.folders.place(options.draft.changes);
      for (const folder of layer.folders) showing.folders.make(folder);
      layer.save();
      return showing;
    } catch (error) {
      await showing.close();
      throw error;
    }
  }

  /** Collects and closes the view of a process that died, if there is one. */
  static async recover(options: OpenViewOptions): Promise<Collected | undefined> {
    const marker = readMarker(options.draft);
    if (!marker) return undefined;
    await options.secrets.refreshFor('');
    const context = contextOf(options);
    const { writer, address } = marker;
    const view = await KINDS[address.kind].reopen(context, address);
    try {
      const showing = view && new OpenView(options, context, view, options.draft.changes);
      const hasRebooted = Date.now() - uptime() * 1000 > address.since;
      const canCollect = writer && showing && (await view.resume());
      const collected = canCollect
        ? await showing.collect(writer, { isLate: true, trustsRemovals: !hasRebooted })
        : undefined;
      await showing?.close();
      for (const { name } of listFolder(context.layer.caches, '')) {
        openUpWork({ folder: join(context.layer.caches, name) });
      }
      if (writer && !canCollect) giveUpView(context);
      removeMarker(options.draft);
      return collected;
    } finally {
      await view?.release();
    }
  }

  private constructor(options: OpenViewOptions, context: ViewContext, view: View, shown?: Changes) {
    this.options = options;
    this.context = context;
    this.view = view;
    this.secrets = options.secrets;
    this.folders = new ViewFolders(view, context, shown);
    this.placer = new Placer(view, context, this.folders);
    this.gitState = gitStateOf(context.project.fileOf('.git'));
  }

  /**
   * Makes each pending file newer than all that the project has built, or a build tool would take
   * the project's output for the draft's. A command is spared the rebuild if the draft has built
   * from that file since, and no name has come or gone in the project meanwhile. A check never is.
   */
  private freshen({ isCheck }: OpenOptions): void {
    const { changes } = this.options.draft;
    if (changes.size === 0) return;
    const { layer } = this.context;
    const builtAt = [...layer.output.keys()]
      .filter((path) => !/__pycache__|_cache/.test(path))
      .map((path) => layer.originOf(path))
      .filter(({ kind }) => kind === 'file' || kind === 'cache')
      .reduce((latest, { writtenAt }) => Math.max(latest, writtenAt), 0);
    const { projectChangedAt } = this.secrets;
    const isCurrent = (time: number): boolean =>
      !isCheck && projectChangedAt < time && time < builtAt;
    this.placer.touch([...changes.keys()], isCurrent);
  }

  /** Records whom writes belong to from now on. With nobody named, nothing is ever collected. */
  mark(writer: WritingCommand | undefined): void {
    writeMarker(this.options.draft, { address: this.view.address, writer });
  }

  /** While no command runs, an empty layer leaves nothing to recover, which spares a flush. */
  private markUnwritten(): void {
    if (this.context.layer.isEmpty) removeMarker(this.options.draft);
    else this.mark(undefined);
  }

  /** With `isQuick`, a watched view is compared only where the watcher has seen a change. */
  async collect(
    writer: WritingCommand,
    { isQuick = false, isLate = false, trustsRemovals = true } = {},
  ): Promise<Collected> {
    const { view, context, placer, folders } = this;
    const { draft, lastRead = () => undefined, hasReadAll = () => false } = this.options;
    const files = isQuick ? fileChangesOf(draft.changes).keys() : [];
    this.lookedAt = isQuick ? await view.watched?.findChanged(files) : undefined;
    const collection = {
      draft,
      view,
      context,
      placer,
      folders,
      writer,
      lastRead,
      hasReadAll,
      trustsRemovals,
      only: this.lookedAt,
      isLate,
    };
    const collected = await collectWrites(collection);
    noteChangedGit(context, this.gitState);
    context.layer.save();
    return collected;
  }

  /** Shows the draft's latest state to running jobs. What they wrote has just been collected. */
  update(stale: string[] = []): void {
    const { changes } = this.options.draft;
    this.placer.place(planUpdate(this.context, changes, stale), { hasJobs: true });
    this.folders.place(changes);
    this.context.layer.save();
  }

  /** The same, along with what the user has saved since the view opened. */
  async catchUp(command: string): Promise<void> {
    await this.secrets.refreshFor(command, this.lookedAt);
    const { layer } = this.context;
    const isSkipped = (folder: string): boolean =>
      isGitPath(folder) || matchesPatterns(`${folder}/`, BUILT_IN_IGNORES);
    // A clone takes other files from now on, in any folder.
    if (this.hasOtherSecrets) this.view.watched?.stop();
    this.context.hidden = this.secrets.hidden;
    const stale = await this.view.findStale(isSkipped, this.lookedAt);
    this.update(stale.filter((path) => !layer.covers(path) && !isGitPath(path)));
  }

  makeFolder(path: string): void {
    this.folders.makeStartFolder(path);
  }

  /**
   * Leaves a watched view as it is for the next command. To any other process it is a dead one's,
   * which it compares in full and closes. False if the view is not watched.
   */
  rest(): boolean {
    this.restingMarker = signMarker(this.options.draft);
    this.view.watched?.rest();
    return this.view.watched !== undefined;
  }

  /** False if another process has closed the view meanwhile. */
  async wake(): Promise<boolean> {
    const { watched } = this.view;
    let isAwake = false;
    try {
      isAwake = signMarker(this.options.draft) === this.restingMarker && !!(await watched?.wake());
    } finally {
      if (!isAwake) watched?.stop();
    }
    return isAwake;
  }

  /**
   * After a quick collection: closes the view and opens it again, at the cost of what has changed.
   * Undefined, with nothing done, if all of it has to be compared first.
   */
  async renew(command: string, how: OpenOptions): Promise<OpenView | undefined> {
    const { options, secrets, lookedAt, view } = this;
    const { watched } = view;
    if (!watched || !lookedAt) return undefined;
    await secrets.refreshFor(command, lookedAt);
    if (this.hasOtherSecrets) return undefined;
    await this.putAway();
    return OpenView.openWith(options, view.address.kind, how, (it) => watched.renew(it, lookedAt));
  }

  /** Ends the showing. What commands wrote has been collected, from all of the view. */
  async close(): Promise<void> {
    try {
      await this.putAway();
    } finally {
      await this.view.release();
    }
  }

  private get hasOtherSecrets(): boolean {
    return !isDeepStrictEqual(this.secrets.hidden, this.context.hidden);
  }

  private async putAway(): Promise<void> {
    // A view that is being taken apart must not be read as a command's deletions.
    this.markUnwritten();
    this.context.layer.save();
    await this.view.putAway();
    forgetRemovedOutput(this.context);
    this.context.layer.save();
    removeMarker(this.options.draft);
  }
}

function contextOf(options: OpenViewOptions): ViewContext {
  const { draft, secrets } = options;
  return {
    ...options,
    project: draft.project,
    layer: new ViewLayer(draft),
    hidden: secrets.hidden,
  };
}

/** Output that went with a view would count as removed, and so hide the project's own files. */
function giveUpView({ layer, notify }: ViewContext): void {
  const lost = [...layer.output.keys()].filter((path) => !statIn(layer.store, path));
  for (const path of lost) layer.output.delete(path);
  layer.save();
  const output = lost.length > 0 ? `, and ${listSome(lost)},` : '';
  notify(
    `What an interrupted command wrote${output} went with its view. The pending changes are whole.`,
  );
}

/** Takes out of the stored layer all that should read through to the project again. */
function tidyLayer(
  draft: Draft,
  context: ViewContext,
  kind: ViewName,
  how: OpenOptions,
): PlacingPlan {
  const { project, layer, notify } = context;
  const { changes } = draft;
  const aside = layer.kind && layer.kind !== kind ? setAside(draft, layer) : undefined;
  if (aside?.paths.length) {
    notify(`The ${kind} view cannot show ${listSome(aside.paths)}: moved to ${aside.folder}.`);
  }
  layer.kind = kind;
  (how.isCheck ? withhold : restoreWithheld)(layer);
  dropStaleGit(context, () => listCommits(draft, { layer, root: layer.store }));
  const plan = planOpening(context, changes);
  for (const path of [...layer.placed.keys()].filter((placed) => !plan.has(placed))) {
    layer.placed.delete(path);
    if (statIn(layer.store, path)?.isDirectory()) continue;
    layer.removeStored(path);
    // Output that is not stored counts as removed, which would hide the project's file.
    if (!project.stat(path)?.isDirectory()) layer.output.delete(path);
  }
  for (const [path, wanted] of plan) layer.placed.set(path, wanted);
  return plan;
}

/** Drops each draft `.git` whose real one has moved on, and notes where the real ones stand. */
function dropStaleGit({ project, layer, notify }: ViewContext, listCommits: () => string[]): void {
  for (const [path, state] of layer.git) {
    if (state === gitStateOf(project.fileOf(path))) continue;
    const commits = path === '.git' ? listCommits() : [];
    if (commits.length > 0 || layer.output.has(`${path}/logs/HEAD`)) {
      const named = commits.length > 0 ? ` (${listSome(commits)})` : '';
      notify(
        `The real ${path} has moved on, so commits made in the draft are dropped${named}. Files stay.`,
      );
    }
    layer.dropOutput(path);
    layer.git.delete(path);
    if (path === '.git') removeTree(layer.outsideGit);
  }
}

/** Remembers the real state of each `.git` that commands have changed for the first time. */
function noteChangedGit({ project, layer }: ViewContext, rootState: string): void {
  const tops = new Set([...layer.output.values()].filter(isGitPath));
  if (fs.existsSync(layer.outsideGit)) tops.add('.git');
  for (const path of [...tops].map((top) => top.replace(/\/$/, ''))) {
    if (layer.git.has(path)) continue;
    layer.git.set(path, path === '.git' ? rootState : gitStateOf(project.fileOf(path)));
  }
}
