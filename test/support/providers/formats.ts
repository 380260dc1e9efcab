/** The three wire formats: how a request is read, and how a reply is streamed. */

import { delta, pieces } from '../scripted-model-stream.ts';
import type { Block, Exchange, Format, Frames, Prompt, Reply } from './provider.ts';

/** Content as a list of parts, whether it was sent as one or as a string. */
export const partsOf = (content: any): any[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);

function contentBlocks(role: string, content: any): Block[] {
  return partsOf(content).flatMap((part): Block[] => {
    const common = { role, isMarked: Boolean(part.cache_control) };
    const image = part.source
      ? `data:${part.source.media_type};base64,${part.source.data}`
      : (part.image_url?.url ?? part.image_url);
    if (image) return [{ ...common, kind: 'image', text: image }];
    if (part.type === 'tool_use') {
      return [{ ...common, kind: 'call', id: part.id, text: JSON.stringify(part.input) }];
    }
    if (part.type === 'tool_result') {
      return resultBlocks(part.tool_use_id, part.content, common.isMarked);
    }
    return typeof part.text === 'string' ? [{ ...common, kind: 'text', text: part.text }] : [];
  });
}

function resultBlocks(id: string, content: any, isMarked = false): Block[] {
  const inner = contentBlocks('tool', content);
  const text = inner.map((block) => (block.kind === 'text' ? block.text : '')).join('');
  const blocks: Block[] = [
    { kind: 'result', role: 'tool', id, text },
    ...inner.filter(({ kind }) => kind === 'image'),
  ];
  (blocks.at(-1) as Block).isMarked = isMarked || inner.some((block) => block.isMarked);
  return blocks;
}

const callBlock = (id: string, text: string): Block => ({
  kind: 'call',
  role: 'assistant',
  id,
  text,
});

function chatBlocks({ role, content, tool_call_id, tool_calls }: any): Block[] {
  if (role === 'tool') return resultBlocks(tool_call_id, content);
  const calls = (tool_calls ?? []).map((call: any) => callBlock(call.id, call.function.arguments));
  return [...contentBlocks(role, content), ...calls];
}

function itemBlocks(item: any): Block[] {
  if (item.type === 'function_call') return [callBlock(item.call_id, item.arguments)];
  if (item.type === 'function_call_output') return resultBlocks(item.call_id, item.output);
  return item.role ? contentBlocks(item.role, item.content) : [];
}

export const itemsOf = ({ input }: any): any[] =>
  typeof input === 'string' ? [{ role: 'user', content: input }] : input;

const READERS = {
  chat: (body: any) => ({
    blocks: body.messages.flatMap(chatBlocks),
    limit: body.max_completion_tokens ?? body.max_tokens,
    effort: body.reasoning_effort ?? body.reasoning?.effort,
  }),
  responses: (body: any) => ({
    blocks: [...contentBlocks('system', body.instructions), ...itemsOf(body).flatMap(itemBlocks)],
    limit: body.max_output_tokens,
    effort: body.reasoning?.effort,
  }),
  messages: (body: any) => ({
    blocks: [
      ...contentBlocks('system', body.system),
      ...body.messages.flatMap(({ role, content }: any) => contentBlocks(role, content)),
    ],
    limit: body.max_tokens,
    effort: body.output_config?.effort,
  }),
};

export function readPrompt(format: Format, body: any): Prompt {
  const { blocks, limit, effort } = READERS[format](body);
  const sent: any[] = body.tools ?? [];
  const tools = sent.map((tool) => {
    const { name, parameters, input_schema, strict } = format === 'chat' ? tool.function : tool;
    return { name, schema: (format === 'messages' ? input_schema : parameters) ?? {}, strict };
  });
  const toolBlocks = sent.map(({ cache_control, ...tool }) => ({
    kind: 'tool',
    role: 'system',
    text: JSON.stringify(tool),
    isMarked: Boolean(cache_control),
  }));
  const all = [...toolBlocks, ...blocks];
  if (body.cache_control) all.at(-1).isMarked = true;
  return { blocks: all, tools, limit: limit ?? undefined, effort: effort ?? undefined };
}

export function chatUsage({ tokens }: Reply) {
  return {
    prompt_tokens: tokens.prompt,
    completion_tokens: tokens.output,
    total_tokens: tokens.prompt + tokens.output,
    prompt_tokens_details: { cached_tokens: tokens.cached },
    completion_tokens_details: { reasoning_tokens: tokens.reasoning },
  };
}

export function finishReason({ isCut, calls }: Reply) {
  if (isCut) return 'length';
  return calls.length > 0 ? 'tool_calls' : 'stop';
}

export const wholeCall = ({ id, name, json }: Reply['calls'][number]) => ({
  id,
  type: 'function',
  function: { name, arguments: json },
});

/** Chat completions as OpenAI streams them. Other providers replace the parts that differ. */
export function chatFrames(reply: Reply, { body }: Exchange, reasoningField?: string): Frames {
  const usage = body.stream_options?.include_usage
    ? [{ choices: [], usage: chatUsage(reply) }]
    : [];
  return {
    opening: [delta({ role: 'assistant', content: '' })],
    reasoning: reasoningField
      ? pieces(reply.reasoning ?? '').map((piece) => delta({ [reasoningField]: piece }))
      : [],
    text: pieces(reply.text).map((content) => delta({ content })),
    calls: reply.calls.flatMap((call, index) => [
      delta({ tool_calls: [{ index, ...wholeCall({ ...call, json: '' }) }] }),
      ...pieces(call.json).map((piece) =>
        delta({ tool_calls: [{ index, function: { arguments: piece } }] }),
      ),
    ]),
    closing: [delta({}, finishReason(reply)), ...usage],
  };
}

/**
 * The ids of the items are made from `stem`. `encrypted` is a hosted model's hidden reasoning; a
 * local server shows the text itself.
 */
export function responsesFrames(
  reply: Reply,
  { body }: Exchange,
  stem: string,
  encrypted?: string,
): Frames {
  const { tokens, text } = reply;
  const output: object[] = [];

  function itemFrames(start: object, events: object[], item: any) {
    const output_index = output.push(item) - 1;
    return [
      { type: 'response.output_item.added', output_index, item: { ...item, ...start } },
      ...events.map((event) => ({ ...event, item_id: item.id, output_index })),
      { type: 'response.output_item.done', output_index, item },
    ];
  }

  /** The events of one streamed part, which is a summary, reasoning text or an answer. */
  function partEvents(holder: 'reasoning_summary' | 'content', name: string, part: any) {
    const index = holder === 'content' ? { content_index: 0 } : { summary_index: 0 };
    return [
      { type: `response.${holder}_part.added`, part: { ...part, text: '' } },
      ...pieces(part.text).map((piece) => ({ type: `response.${name}.delta`, delta: piece })),
      { type: `response.${name}.done`, text: part.text },
      { type: `response.${holder}_part.done`, part },
    ].map((event) => ({ ...event, ...index }));
  }

  function reasoningFrames(thought: string) {
    const item = { id: `rs_${stem}`, type: 'reasoning', summary: [] };
    if (!encrypted) {
      const part = { type: 'reasoning_text', text: thought };
      const events = partEvents('content', 'reasoning_text', part);
      return itemFrames({ content: [] }, events, { ...item, content: [part] });
    }
    const summary = body.reasoning?.summary ? [{ type: 'summary_text', text: thought }] : [];
    return itemFrames(
      // The value in the first event is not yet whole, and is refused if it is sent back.
      { summary: [], encrypted_content: encrypted.slice(0, 16) },
      summary.flatMap((part) => partEvents('reasoning_summary', 'reasoning_summary_text', part)),
      { ...item, summary, encrypted_content: encrypted },
    );
  }

  function textFrames() {
    const part = { type: 'output_text', text, annotations: [], logprobs: [] };
    const events = partEvents('content', 'output_text', part);
    return itemFrames({ status: 'in_progress', content: [] }, events, {
      id: `msg_${stem}`,
      type: 'message',
      role: 'assistant',
      status: 'completed',
      phase: reply.calls.length > 0 ? 'commentary' : 'final_answer',
      content: [part],
    });
  }

  function callFrames({ id, name, json }: Reply['calls'][number], index: number) {
    const type = 'response.function_call_arguments';
    const events = [
      ...pieces(json).map((piece) => ({ type: `${type}.delta`, delta: piece })),
      { type: `${type}.done`, name, arguments: json },
    ];
    return itemFrames({ status: 'in_progress', arguments: '' }, events, {
      id: `fc_${stem}_${index}`,
      type: 'function_call',
      status: 'completed',
      call_id: id,
      name,
      arguments: json,
    });
  }

  const response = { id: `resp_${stem}`, object: 'response', model: body.model, error: null };
  const started = { ...response, status: 'in_progress', output: [], usage: null };
  const status = reply.isCut ? 'incomplete' : 'completed';
  const usage = {
    input_tokens: tokens.prompt,
    input_tokens_details: { cached_tokens: tokens.cached, cache_write_tokens: 0 },
    output_tokens: tokens.output,
    output_tokens_details: { reasoning_tokens: tokens.reasoning },
    total_tokens: tokens.prompt + tokens.output,
  };
  const incomplete_details = reply.isCut ? { reason: 'max_output_tokens' } : null;
  return {
    opening: ['created', 'in_progress'].map((name) => ({
      type: `response.${name}`,
      response: started,
    })),
    reasoning: reply.reasoning === undefined ? [] : reasoningFrames(reply.reasoning),
    text: text ? textFrames() : [],
    calls: reply.calls.flatMap(callFrames),
    closing: [
      {
        type: `response.${status}`,
        response: { ...response, status, incomplete_details, output, usage },
      },
    ],
  };
}

/** A local server has no `signature` to give. */
export function messagesFrames(reply: Reply, { model }: Exchange, signature = ''): Frames {
  const { tokens, reasoning, text } = reply;
  let count = 0;

  function blockFrames(content_block: object, deltas: object[]) {
    const index = count++;
    return [
      { type: 'content_block_start', index, content_block },
      ...deltas.map((change) => ({ type: 'content_block_delta', index, delta: change })),
      { type: 'content_block_stop', index },
    ];
  }

  const thinkingFrames = (thought: string) =>
    blockFrames({ type: 'thinking', thinking: '', signature: '' }, [
      ...pieces(thought).map((thinking) => ({ type: 'thinking_delta', thinking })),
      { type: 'signature_delta', signature },
    ]);
  const textFrames = () =>
    blockFrames(
      { type: 'text', text: '' },
      pieces(text).map((piece) => ({ type: 'text_delta', text: piece })),
    );
  const callFrames = ({ id, name, json }: Reply['calls'][number]) =>
    blockFrames(
      { type: 'tool_use', id, name, input: {}, caller: { type: 'direct' } },
      // A call without arguments gets the empty fragment alone.
      ['', ...pieces(json === '{}' ? '' : json)].map((partial_json) => ({
        type: 'input_json_delta',
        partial_json,
      })),
    );

  // Unlike the other formats' count, `input_tokens` leaves out what the cache read or wrote.
  const usage = {
    input_tokens: tokens.prompt - tokens.cached - tokens.written,
    cache_read_input_tokens: tokens.cached,
    cache_creation_input_tokens: tokens.written,
  };
  const message = { id: `msg_${reply.serial}`, type: 'message', role: 'assistant', content: [] };
  const reasons = { length: 'max_tokens', tool_calls: 'tool_use', stop: 'end_turn' };
  return {
    opening: [
      {
        type: 'message_start',
        message: {
          ...message,
          model: model.id,
          stop_reason: null,
          usage: { ...usage, output_tokens: 1 },
        },
      },
      { type: 'ping' },
    ],
    reasoning: reasoning === undefined ? [] : thinkingFrames(reasoning),
    text: text ? textFrames() : [],
    calls: reply.calls.flatMap(callFrames),
    closing: [
      {
        type: 'message_delta',
        delta: { stop_reason: reasons[finishReason(reply)], stop_sequence: null },
        usage: { ...usage, output_tokens: tokens.output },
      },
      { type: 'message_stop' },
    ],
  };
}
