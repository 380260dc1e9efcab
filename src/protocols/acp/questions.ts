/** Hamster's questions as permission requests. Whatever is not a clear answer is a no. */

import {
  type CreateElicitationRequest,
  CreateElicitationResponse,
  methods,
  type PermissionOptionKind,
  type RequestPermissionRequest,
  type SendRequestOptions,
} from '@agentclientprotocol/sdk';
import type { Option } from '../../operations/dialogue.ts';
import { printableLine } from '../../platform/printable.ts';
import { headline } from '../../platform/wording.ts';
import type { PermissionAnswer, Question } from '../../tools/permission/question.ts';
import type { ThreadChannel } from './channel.ts';
import { type CallFields, EditorCall, type ProjectFiles, prose, verbatim } from './tool-calls.ts';

interface Button<T> extends Option<T> {
  kind: PermissionOptionKind;
}

/** Editors draw each option as a button. */
const MOST_OPTIONS = 20;
const DECLINES = /^(no|cancel)\b/i;

export class EditorQuestions {
  private readonly channel: ThreadChannel;
  private readonly files: ProjectFiles;

  constructor(channel: ThreadChannel, files: ProjectFiles) {
    this.channel = channel;
    this.files = files;
  }

  /** Asks on the tool call that waits for the answer, or else on a new one. */
  async permit(
    question: Question,
    call: EditorCall | undefined,
    signal: AbortSignal,
  ): Promise<PermissionAnswer> {
    const { title, subject, notes, diff, choices } = question;
    const fields: CallFields = {
      // Some editors show nothing but the title.
      title: printableLine(`${title} ${headline(subject, 200)}`.trimEnd()),
      kind: call?.fields.kind ?? 'other',
      content: [
        ...(subject ? [verbatim(subject)] : []),
        ...(diff ? this.files.showChange(diff) : []),
        ...notes.map(prose),
      ],
    };
    const buttons: Button<PermissionAnswer['approval']>[] = choices.map(({ approval, label }) => ({
      label,
      value: approval,
      kind: approval === 'once' ? 'allow_once' : 'allow_always',
    }));
    buttons.push({ label: 'No', value: 'no', kind: 'reject_once' });

    const pressed = await (call
      ? this.request(call, fields, buttons, signal)
      : this.requestOnNewCall(fields, buttons, signal));
    call?.update({ ...call.fields, content: [] });
    return { approval: pressed?.value ?? 'no' };
  }

  async choose<T>(
    title: string,
    options: Option<T>[],
    signal: AbortSignal,
  ): Promise<T | undefined> {
    const buttons = options.slice(0, MOST_OPTIONS).map(
      (option): Button<T | undefined> => ({
        ...option,
        kind: DECLINES.test(option.label) ? 'reject_once' : 'allow_once',
      }),
    );
    if (!buttons.some(({ kind }) => kind === 'reject_once')) {
      buttons.push({ label: 'Cancel', value: undefined, kind: 'reject_once' });
    }
    const notes = title.includes('\n') ? [title] : [];
    if (options.length > MOST_OPTIONS) {
      notes.push(
        `These are ${MOST_OPTIONS} of ${options.length}. Add words to the command to narrow them.`,
      );
    }
    const fields = { title: printableLine(title.replaceAll('\n', ' ')), content: notes.map(prose) };
    return (await this.requestOnNewCall({ ...fields, kind: 'other' }, buttons, signal))?.value;
  }

  /** Asks in a form, if the editor has them. The protocol keeps secrets out of forms. */
  async askText(
    message: string,
    isSecret: boolean,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    const { channel } = this;
    const { editor, sessionId } = channel;
    if (isSecret || !editor.capabilities.elicitation?.form) {
      const way = isSecret
        ? 'An editor cannot ask for a secret. Run this command in a terminal.'
        : "This editor cannot ask for text. Give it after the command's name, or use a terminal.";
      channel.say(`${message}\n${way}`);
      return undefined;
    }
    const requestedSchema = { properties: { answer: { type: 'string', title: 'Answer' } } };
    const form: CreateElicitationRequest = { mode: 'form', sessionId, message, requestedSchema };
    const response = await editor.client
      .request(methods.client.elicitation.create, form, until(signal))
      .catch(() => undefined);
    const isAccepted = response && CreateElicitationResponse.isAccept(response);
    const answer = isAccepted ? response.content?.answer : undefined;
    return typeof answer === 'string' ? answer : undefined;
  }

  private async requestOnNewCall<T>(
    fields: CallFields,
    buttons: Button<T>[],
    signal: AbortSignal,
  ): Promise<Button<T> | undefined> {
    const editorCall = new EditorCall(this.channel, { ...fields, status: 'pending' });
    const pressed = await this.request(editorCall, fields, buttons, signal);
    const answer = printableLine(pressed?.label ?? 'not answered');
    editorCall.end(pressed !== undefined, { title: `${fields.title} → ${answer}` });
    return pressed;
  }

  private async request<T>(
    editorCall: EditorCall,
    fields: CallFields,
    buttons: Button<T>[],
    signal: AbortSignal,
  ): Promise<Button<T> | undefined> {
    if (signal.aborted) return undefined;
    const { editor, sessionId } = this.channel;
    const toolCall = { ...fields, toolCallId: editorCall.id, status: 'pending' as const };
    const options = buttons.map(({ label, kind }, index) => ({
      optionId: String(index),
      name: printableLine(label),
      kind,
    }));
    const request: RequestPermissionRequest = { sessionId, toolCall, options };
    const response = await editor.client
      .request(methods.client.session.requestPermission, request, until(signal))
      .catch(() => undefined);
    const outcome = response?.outcome;
    if (outcome?.outcome !== 'selected') return undefined;
    return buttons[options.findIndex(({ optionId }) => optionId === outcome.optionId)];
  }
}

/** A cancelled turn ends even if the editor never answers. */
function until(signal: AbortSignal): SendRequestOptions {
  return { cancellationSignal: signal, stopWaitingOnCancel: true };
}
