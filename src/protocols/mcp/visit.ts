import type { FrontEnd } from '../../agent/events.ts';
import { Draft } from '../../draft/draft.ts';
import { currentDraft, findDraft } from '../../draft/drafts.ts';
import { Mask } from '../../sandbox/doors/mask.ts';
import { Secrets } from '../../sandbox/project-secrets.ts';
import type { Ask } from '../../tools/permission/question.ts';
import { tools } from '../../tools/tools.ts';
import type { Setup } from '../../workspace/setup.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { Place, type PlaceOptions } from './place.ts';
import { Seat } from './seat.ts';

/** What the user decided when they started the server. No call can change it. */
export interface Leave {
  /** Permission questions are answered yes, but for those that only a person may answer. */
  yes?: boolean | undefined;
  allowApply?: boolean | undefined;
  allowOldFailures?: boolean | undefined;
  /** Whether checks stand before an apply or a ship's commit. */
  checks: boolean;
}

export interface VisitOptions extends Leave, PlaceOptions {
  /** By default, a new one. */
  draft?: string | undefined;
  /** Whether to go on in the project's current draft. */
  continue?: boolean | undefined;
  log(text: string): void;
}

/** One outside agent's time in a project. Nothing is opened until a call needs it. */
export class Visit {
  readonly leave: Leave;
  readonly place: Place;
  readonly frontEnd: FrontEnd;
  private readonly options: VisitOptions;
  private taken: Seat | undefined;
  private secrets: Secrets | undefined;
  private givenId: string | undefined;

  constructor(options: VisitOptions) {
    this.leave = options;
    this.place = new Place(options);
    this.options = options;
    this.frontEnd = {
      ask: answerByLeave(options),
      emit: (event) => event.type === 'notice' && options.log(event.text),
    };
  }

  setup(): Promise<Setup> {
    return this.place.setup();
  }

  /** With no project, a call has had nothing to read. */
  async findMask(): Promise<Mask> {
    const setup = await this.setup().catch(() => undefined);
    if (!setup) return new Mask([]);
    this.secrets ??= new Secrets(setup);
    return this.secrets.findMask();
  }

  async seat(): Promise<Seat> {
    const setup = await this.setup();
    this.taken ??= this.seatIn(setup, this.firstDraft(setup));
    return this.taken;
  }

  /** Runs `work` in the agent's own draft, after its earlier calls there. */
  async inDraft<T>(
    signal: AbortSignal,
    work: (workspace: Workspace, signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    return (await this.seat()).inTurn(signal, work);
  }

  async moveTo(draft: Draft): Promise<void> {
    const setup = await this.setup();
    const left = this.taken;
    if (!left) this.givenId = this.namedDraft(setup)?.id;
    if (left?.workspace.draft.id === draft.id) return;
    this.taken = this.seatIn(setup, draft);
    await left?.close();
  }

  async close(): Promise<void> {
    await this.taken?.close();
  }

  /** Whether the user gave the agent this draft. One that it opened may be anyone's work. */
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

  private seatIn(setup: Setup, draft: Draft): Seat {
    return new Seat({ setup, draft, frontEnd: this.frontEnd, tools, staysAside: false });
  }
}

/** A question never goes to the client: nothing would show that a person had answered it. */
function answerByLeave({ yes }: Leave): Ask {
  return async ({ title, needsPerson }) => {
    if (yes && !needsPerson) return { approval: 'once' };
    const way = needsPerson ?? 'They can allow it by starting `hamster mcp serve` with --yes.';
    return { approval: 'no', reason: `only the user can answer "${title}" ${way}` };
  };
}
