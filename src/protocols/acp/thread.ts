import type { ContentBlock, SessionUpdate, StopReason } from '@agentclientprotocol/sdk';
import type { Conversation } from '../../agent/conversation.ts';
import type { Ending } from '../../agent/events.ts';
import type { Source } from '../../agent/live-session.ts';
import { slashNameOf } from '../../commands/slash-line.ts';
import type { Mode } from '../../config/sections/agent.ts';
import { describeError, HamsterError } from '../../platform/errors.ts';
import { Queue } from '../../platform/queue.ts';
import type { Setup } from '../../workspace/setup.ts';
import { Channel, type Editor } from './channel.ts';
import { availableCommands, runInEditor } from './editor-commands.ts';
import { EditorHost } from './host.ts';
import { ProjectFiles } from './project-files.ts';
import { type Message, readPrompt } from './read-prompt.ts';
import { replay } from './replay.ts';
import { keyRequired } from './sign-in.ts';
import { titleOf } from './stored-threads.ts';

export interface Opening {
  editor: Editor;
  /** The folder as the editor names it. */
  cwd: string;
  setup: Setup;
  conversation: Conversation;
  source: Source;
}

/** What the protocol calls a session: one conversation and its draft, a prompt at a time. */
export class Thread {
  readonly id: string;
  readonly root: string;

  private readonly channel: Channel;
  private readonly files: ProjectFiles;
  private readonly host: EditorHost;
  /** The last update of each kind that tells a state, so that only a change is sent. */
  private readonly announced = new Map<string, string>();
  private stopper = new AbortController();
  private readonly turns = new Queue();
  private isConnected = false;

  constructor({ editor, cwd, setup, conversation, source }: Opening) {
    this.id = conversation.id;
    this.root = setup.project.root;
    const channel = new Channel(editor, this.id);
    const files = new ProjectFiles(setup, cwd);
    this.channel = channel;
    this.files = files;
    this.host = new EditorHost(setup, { conversation }, { channel, files, source });
  }

  get mode(): Mode {
    return this.host.session.mode;
  }

  /** It holds from the next tool call, even in mid-turn. */
  set mode(mode: Mode) {
    this.host.session.mode = mode;
    this.announce();
  }

  /** Tells what the editor can take in only once it knows the thread's id. */
  greet(): void {
    for (const notice of this.host.live.setup.notices) this.channel.sayOnce(notice);
    this.announce();
  }

  /** Shows the conversation so far, and then what is still pending. */
  replay(): Promise<void> {
    return this.turns.add(() => {
      replay(this.host.session.conversation, this.channel, this.files);
      return this.host.review();
    });
  }

  /** A prompt that comes while another is being answered waits for it. */
  prompt(blocks: ContentBlock[], request: AbortSignal): Promise<StopReason> {
    const signal = AbortSignal.any([request, this.stopper.signal]);
    return this.turns.add(async () => {
      if (signal.aborted) return 'cancelled';
      await this.host.session.workspace.sandbox.secrets.findMask();
      const message = readPrompt(blocks, this.host.session.workspace);
      try {
        await this.answer(message, signal);
      } catch (error) {
        if (!signal.aborted) throw error;
      }
      return signal.aborted ? 'cancelled' : stopReasonOf(this.host.ending);
    });
  }

  /** Stops the running prompt and those that wait. */
  cancel(): void {
    this.stopper.abort();
    this.stopper = new AbortController();
  }

  close(): Promise<void> {
    this.cancel();
    return this.turns.add(() => this.host.live.close());
  }

  private async answer(message: Message, signal: AbortSignal): Promise<void> {
    const { host } = this;
    const isCommand = slashNameOf(message.text) !== undefined;
    // Commands work with no key, so that a draft can always be applied.
    this.isConnected ||= await host.live.connect();
    // Signing in may have named another endpoint, in place of a key.
    if (!isCommand) this.isConnected ||= await host.live.reload();
    if (!this.isConnected && !isCommand) throw await keyRequired(this.host.session.workspace.setup);

    this.channel.beginReply();
    host.signal = signal;
    host.ending = undefined;
    try {
      await (isCommand ? this.runCommand(message, signal) : host.send(message.text, message));
    } finally {
      host.view.rest(signal.aborted);
    }
    await host.tellPending();
    host.tellUsage();
    this.announce();
  }

  /** A conflict or a slip of the keys is an answer to show, not a failure of the protocol. */
  private async runCommand({ text, images }: Message, signal: AbortSignal): Promise<void> {
    if (images.length > 0) this.channel.say('A command takes no image, so it was left out.');
    await runInEditor(text, this.host).catch((error) => {
      if (!signal.aborted || error?.name !== 'AbortError') this.channel.say(describeError(error));
    });
  }

  private announce(): void {
    const { workspace, conversation, mode } = this.host.session;
    const title = titleOf(conversation);
    const states: SessionUpdate[] = [
      {
        sessionUpdate: 'available_commands_update',
        availableCommands: availableCommands(workspace),
      },
      { sessionUpdate: 'current_mode_update', currentModeId: mode },
    ];
    if (title) states.push({ sessionUpdate: 'session_info_update', title });
    for (const state of states) {
      const text = JSON.stringify(state);
      if (this.announced.get(state.sessionUpdate) !== text) this.channel.update(state);
      this.announced.set(state.sessionUpdate, text);
    }
  }
}

function stopReasonOf(ending: Ending | undefined): StopReason {
  switch (ending?.reason) {
    case 'error':
      throw new HamsterError(ending.message);
    case 'step-limit':
    case 'cost-limit':
      return 'max_turn_requests';
    case 'cancelled':
      return 'cancelled';
    case 'done':
    case 'planned':
    case 'stuck':
    case undefined:
      return 'end_turn';
  }
}
