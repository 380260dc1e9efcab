/** The project that an MCP server works in, and the outside agent's draft there. */

import fs from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import * as z from 'zod';
import type { FrontEnd } from '../../agent/events.ts';
import { Draft } from '../../draft/draft.ts';
import { currentDraft, findDraft } from '../../draft/drafts.ts';
import { toProjectPath } from '../../draft/resolve-path.ts';
import { UsageError } from '../../platform/errors.ts';
import { Mask } from '../../platform/secrets/mask.ts';
import { Secrets } from '../../sandbox/index.ts';
import type { Ask } from '../../tools/permission/question.ts';
import { tools } from '../../tools/tools.ts';
import { isTooBroad, realLocation, type Setup } from '../../workspace/setup.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { RECEIPT } from '../plugin/write-tree.ts';
import { ServedDraft } from './served-draft.ts';
import { type ServedTool, serveTool } from './served-tool.ts';

/** What the user decided when they started the server. No call can change it. */
export interface ServePermissions {
  /** Permission questions are answered yes, but for those that only a person may answer. */
  yes?: boolean | undefined;
  allowApply?: boolean | undefined;
  allowOldFailures?: boolean | undefined;
  /** Whether checks must pass before an apply or a ship's commit. */
  checks: boolean;
}

export interface ServeOptions extends ServePermissions, ProjectOpenerOptions {
  /** By default, a new one. */
  draft?: string | undefined;
  /** Whether to go on in the project's current draft. */
  continue?: boolean | undefined;
  log(text: string): void;
}

/** Neither the project nor the draft is opened until a call needs it. */
export class ServedProject {
  readonly permissions: ServePermissions;
  readonly opener: ProjectOpener;
  readonly frontEnd: FrontEnd;
  private readonly options: ServeOptions;
  private current: ServedDraft | undefined;
  private secrets: Secrets | undefined;
  private givenId: string | undefined;

  constructor(options: ServeOptions) {
    this.permissions = options;
    this.opener = new ProjectOpener(options);
    this.options = options;
    this.frontEnd = {
      ask: answerFromPermissions(options),
      emit: (event) => event.type === 'notice' && options.log(event.text),
    };
  }

  setup(): Promise<Setup> {
    return this.opener.setup();
  }

  /** With no project open, no call can have read a secret, so the mask is empty. */
  async findMask(): Promise<Mask> {
    const setup = await this.setup().catch(() => undefined);
    if (!setup) return new Mask([]);
    this.secrets ??= new Secrets(setup);
    return this.secrets.findMask();
  }

  async servedDraft(): Promise<ServedDraft> {
    const setup = await this.setup();
    this.current ??= this.serveDraft(setup, this.firstDraft(setup));
    return this.current;
  }

  /** Runs `work` in the agent's own draft, after its earlier calls there. */
  async inDraft<T>(
    signal: AbortSignal,
    work: (workspace: Workspace, signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    return (await this.servedDraft()).inOrder(signal, work);
  }

  async moveTo(draft: Draft): Promise<void> {
    const setup = await this.setup();
    const left = this.current;
    if (!left) this.givenId = this.namedDraft(setup)?.id;
    if (left?.workspace.draft.id === draft.id) return;
    this.current = this.serveDraft(setup, draft);
    await left?.close();
  }

  async close(): Promise<void> {
    await this.current?.close();
  }

  /**
   * Whether the user gave the agent this draft. A draft that it opened itself may be anyone's work.
   */
  wasGiven({ id }: Draft): boolean {
    return id === this.givenId;
  }

  private namedDraft({ project }: Setup): Draft | undefined {
    if (this.options.draft !== undefined) return findDraft(project, this.options.draft);
    return this.options.continue ? currentDraft(project) : undefined;
  }

  private firstDraft(setup: Setup): Draft {
    const draft = this.namedDraft(setup) ?? Draft.create(setup.project);
    this.givenId = draft.id;
    return draft;
  }

  private serveDraft(setup: Setup, draft: Draft): ServedDraft {
    return new ServedDraft({ setup, draft, frontEnd: this.frontEnd, tools, isFork: false });
  }
}

/** A question never goes to the client: nothing would show that a person had answered it. */
function answerFromPermissions({ yes }: ServePermissions): Ask {
  return async ({ title, needsPerson }) => {
    if (yes && !needsPerson) return { approval: 'once' };
    const way = needsPerson ?? 'They can allow it by starting `hamster mcp serve` with --yes.';
    return { approval: 'no', reason: `only the user can answer "${title}" ${way}` };
  };
}

export interface ProjectOpenerOptions {
  cwd: string;
  /** The folder that the user named. */
  project?: string | undefined;
  openSetup(folder: string): Promise<Setup>;
}

/** Finds and opens the project. Some clients start a plugin's server outside any project. */
class ProjectOpener {
  /** Holds `open_project` if the agent has to say where the project is, which it can do once. */
  readonly tools: ServedTool[];
  private readonly options: ProjectOpenerOptions;
  private folder: string | undefined;
  private opening: Promise<Setup> | undefined;

  constructor(options: ProjectOpenerOptions) {
    const { cwd, project } = options;
    const isNowhere = isTooBroad(cwd) || fs.existsSync(join(cwd, RECEIPT));
    this.options = options;
    this.folder = project ?? (isNowhere ? undefined : cwd);
    this.tools = this.folder === undefined ? [this.openingTool()] : [];
  }

  setup(): Promise<Setup> {
    this.opening ??= this.open(this.folder).catch((error) => {
      // The user may fix the cause, and need not restart their client.
      this.opening = undefined;
      throw error;
    });
    return this.opening;
  }

  private async open(folder: string | undefined): Promise<Setup> {
    if (folder === undefined) {
      throw new UsageError(
        `Hamster was started in ${this.options.cwd}, which is no project.`,
        'Call open_project with the folder that the user is working in.',
      );
    }
    const hint = "Name a project's folder, as with `hamster mcp serve --project FOLDER`.";
    if (!fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
      throw new UsageError(`${folder} is not a folder.`, hint);
    }
    const setup = await this.options.openSetup(folder);
    const { root } = setup.project;
    if (this.options.project !== undefined || !isTooBroad(root)) return setup;
    throw new UsageError(`${root} holds the user's whole home folder.`, hint);
  }

  private openingTool(): ServedTool {
    return serveTool({
      name: 'open_project',
      description: 'Call this before any other Hamster tool: say which project the user is in.',
      reach: 'drafts',
      parameters: { folder: z.string().refine(isAbsolute, 'give an absolute path') },
      run: async ({ folder }) => {
        const asked = await this.open(folder);
        refuseProgramFolder(asked);
        if (this.folder === undefined) {
          this.folder = folder;
          this.opening = Promise.resolve(asked);
        }
        const { root } = (await this.setup()).project;
        if (root === asked.project.root) return `Hamster now works in ${root}.`;
        throw new UsageError(`This server works in ${root}.`, 'Another project needs a restart.');
      },
    });
  }
}

/** Programs keep their keys in such folders, and a file's name alone would not mark it secret. */
function refuseProgramFolder({ project }: Setup): void {
  const inHome = toProjectPath(realLocation(homedir()), project.root) ?? '';
  if (!/^(\.|(Library|AppData)(\/|$))/.test(inHome) || project.stat('.git')) return;
  throw new UsageError(
    `${project.root} is where programs keep their own files, and is no git repository.`,
    'If it is a project, the user can name it with `hamster mcp serve --project FOLDER`.',
  );
}
