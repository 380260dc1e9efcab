import type {
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageParam,
} from 'openai/resources/chat/completions';
import type { Settings } from '../config/settings.ts';
import { type Endpoint, speaksOpenRouter } from './endpoint.ts';
import type { AssistantMessage, Message, ModelRequest, UserMessage } from './model.ts';
import { canGoBack } from './reasoning.ts';

/** Where a request goes, and on what terms. */
export interface Target {
  endpoint: Endpoint;
  settings: Settings;
  modelId: string;
  maxOutputTokens: number;
}

export interface ChatRequest {
  body: ChatCompletionCreateParamsStreaming;
  headers: Record<string, string>;
}

const CACHE_MARK = { cache_control: { type: 'ephemeral' } };

const ATTRIBUTION = {
  'X-OpenRouter-Title': 'Hamster',
  'X-OpenRouter-Categories': 'cli-agent',
};

/** The same history always gives the same bytes, or no provider's cache would be hit. */
export function buildChatRequest(request: ModelRequest, target: Target): ChatRequest {
  const { endpoint, modelId, settings } = target;
  const tools = request.tools.map(({ name, description, parameters }) => ({
    type: 'function' as const,
    function: { name, description, parameters },
  }));
  const body: ChatRequest['body'] = {
    model: modelId,
    messages: [
      { role: 'system', content: request.system },
      ...request.messages.flatMap((message) => encodeMessage(message, modelId)),
    ],
    ...(tools.length > 0 && { tools }),
    [outputLimitField(endpoint)]: target.maxOutputTokens,
    stream: true,
    stream_options: { include_usage: true },
  };
  if (!speaksOpenRouter(endpoint, modelId, settings.dialect)) return { body, headers: {} };

  const routing = {
    session_id: request.conversationId.slice(0, 256),
    // Otherwise a small model silently loses the middle of a long prompt.
    plugins: [{ id: 'context-compression', enabled: false }],
    ...(!settings.allowDataCollection && { provider: { data_collection: 'deny' } }),
  };
  return { body: { ...withCaching(body), ...routing }, headers: ATTRIBUTION };
}

/** OpenAI's own reasoning models reject `max_tokens`, which is all that many other servers know. */
function outputLimitField({ url }: Endpoint): 'max_tokens' | 'max_completion_tokens' {
  return new URL(url).hostname === 'api.openai.com' ? 'max_completion_tokens' : 'max_tokens';
}

/** Claude and Qwen cache only when asked. The others do it by themselves. */
function withCaching(body: ChatRequest['body']): ChatRequest['body'] {
  if (/^~?anthropic\//i.test(body.model)) return { ...body, ...CACHE_MARK };
  if (!/^~?qwen\//i.test(body.model)) return body;

  const last = body.messages.findLastIndex(({ content }) => typeof content === 'string');
  const messages = body.messages.map((message, position) => {
    if (position !== 0 && position !== last) return message;
    const content = [{ type: 'text', text: message.content, ...CACHE_MARK }];
    return { ...message, content } as ChatCompletionMessageParam;
  });
  return { ...body, messages };
}

function encodeMessage(message: Message, modelId: string): ChatCompletionMessageParam[] {
  switch (message.role) {
    case 'user':
      return [encodeUser(message)];
    case 'assistant':
      return encodeAssistant(message, modelId);
    case 'tool':
      return [{ role: 'tool', tool_call_id: message.callId, content: message.text || '(empty)' }];
  }
}

function encodeUser({ text, images = [] }: UserMessage): ChatCompletionMessageParam {
  if (images.length === 0) return { role: 'user', content: text };
  const words = text.trim() ? [{ type: 'text' as const, text }] : [];
  const pictures = images.map((url) => ({ type: 'image_url' as const, image_url: { url } }));
  return { role: 'user', content: [...words, ...pictures] };
}

/** Providers reject a blank assistant message, which an interrupted reply can leave behind. */
function encodeAssistant(
  { text, toolCalls, reasoning }: AssistantMessage,
  modelId: string,
): ChatCompletionMessageParam[] {
  const content = text.trim() ? text : null;
  if (content === null && toolCalls.length === 0) return [];

  const calls = toolCalls.map((call) => ({
    id: call.id,
    type: 'function' as const,
    function: { name: call.name, arguments: call.arguments },
  }));
  const details = reasoning?.model === modelId ? reasoning.details.filter(canGoBack) : [];
  return [
    {
      role: 'assistant',
      content,
      ...(calls.length > 0 && { tool_calls: calls }),
      ...(details.length > 0 && { reasoning_details: details }),
    },
  ];
}
