import { printableLine } from '../platform/printable.ts';
import { type Complaint, type FailedResponse, readComplaint } from './complaint.ts';
import { type Endpoint, KEY_HINT } from './endpoint.ts';
import { ModelError, type ModelErrorKind } from './model-error.ts';

export const CHOOSE_HINT = 'Choose another with HAMSTER_MODEL or the `model` setting.';
export const LATER_HINT = 'Try again in a moment, or choose another model.';
const ADDRESS_HINT = 'Check HAMSTER_BASE_URL or the `baseUrl` setting. It usually ends in /v1.';

const KIND_BY_TYPE = new Map<string, ModelErrorKind>([
  ['context_length_exceeded', 'context-overflow'],
  ['exceed_context_size_error', 'context-overflow'],
  ['authentication', 'wrong-key'],
  ['invalid_api_key', 'wrong-key'],
  ['payment_required', 'no-credit'],
  ['insufficient_quota', 'no-credit'],
  ['model_not_found', 'unknown-model'],
  ['content_policy_violation', 'refused'],
  ['refusal', 'refused'],
  ['rate_limit_exceeded', 'rate-limit'],
  ['timeout', 'timeout'],
  ['provider_unavailable', 'server'],
  ['provider_overloaded', 'server'],
]);

const KIND_BY_STATUS = new Map<number | undefined, ModelErrorKind>([
  [401, 'wrong-key'],
  [402, 'no-credit'],
  [408, 'timeout'],
  [413, 'context-overflow'],
  [429, 'rate-limit'],
  [504, 'timeout'],
]);

/** For causes that share a status, and for local servers, which send some of them as 500. */
const KIND_BY_WORDING: [RegExp, ModelErrorKind][] = [
  [
    /maximum context length|(exceeds?|greater than) .{0,30}context|(prompt|input) (is )?too long/i,
    'context-overflow',
  ],
  // llama.cpp, when the context fills in mid-reply.
  [/context size has been exceeded/i, 'context-overflow'],
  [/key limit|credit limit/i, 'no-credit'],
  [/support tool|tool(s| use| calling) (is |are )?not supported|--jinja/i, 'no-tools'],
  [/support image|image input is not supported/i, 'no-images'],
  [/data policy/i, 'refused'],
  [
    /not a valid model|(unknown|invalid) model|no endpoints found for|model .{0,200}(not found|not exist)/i,
    'unknown-model',
  ],
];

/** Turns a server's error into one plain message, a next step, and whether to try again. */
export function diagnose(
  response: FailedResponse,
  endpoint: Endpoint,
  modelId = 'The model',
): ModelError {
  const complaint = readComplaint(response, endpoint.apiKey);
  const kind = classify(complaint, endpoint);
  const passes = complaint.retryable ?? ['rate-limit', 'server', 'timeout'].includes(kind);
  const [message, hint] = phrase(kind, complaint, endpoint, printableLine(modelId));
  const limit = kind === 'context-overflow' ? contextLimit(complaint) : undefined;
  return new ModelError(kind, message, {
    hint,
    limit,
    retry: passes ? { afterMs: complaint.retryAfterMs } : undefined,
    fittingOutput: fittingOutput(complaint.text, limit),
  });
}

function classify(complaint: Complaint, endpoint: Endpoint): ModelErrorKind {
  const kind =
    KIND_BY_TYPE.get(complaint.type) ??
    KIND_BY_STATUS.get(complaint.status) ??
    KIND_BY_WORDING.find(([wording]) => wording.test(complaint.text))?.[1] ??
    generalKind(complaint);
  return kind === 'wrong-key' && endpoint.apiKey === undefined ? 'no-key' : kind;
}

function generalKind({ status, type, text }: Complaint): ModelErrorKind {
  if (status === 403 || type === 'permission_denied') return 'refused';
  if (type === 'not_found' || (status === 404 && /model/i.test(text))) return 'unknown-model';
  if (status === undefined ? !type.startsWith('invalid') : status >= 500) return 'server';
  if (status !== undefined && (status < 400 || status === 404 || status === 405)) {
    return 'wrong-endpoint';
  }
  const blamesReasoning = /thinking|reasoning|signature|encrypted/i.test(text);
  return blamesReasoning ? 'stale-reasoning' : 'invalid-request';
}

function phrase(
  kind: ModelErrorKind,
  { text, status }: Complaint,
  { name }: Endpoint,
  model: string,
): [message: string, hint: string] {
  const code = status ? ` (${status})` : '';
  const said = text ? `: ${text}` : '.';
  switch (kind) {
    case 'no-key':
      return [`${name} needs an API key.`, KEY_HINT];
    case 'wrong-key':
      return [`${name} did not accept the API key.`, KEY_HINT];
    case 'no-credit':
      return [
        `There is not enough credit at ${name}${said}`,
        "Add credit or raise the key's limit (https://openrouter.ai/settings/credits), or lower the `maxOutputTokens` setting.",
      ];
    case 'unknown-model':
      return [`${name} has no model ${model}.`, CHOOSE_HINT];
    case 'no-tools':
      return [`${model} does not support tools, which Hamster needs.`, CHOOSE_HINT];
    case 'no-images':
      return [`${model} does not support images.`, CHOOSE_HINT];
    case 'context-overflow':
      return [
        `The conversation is too long for ${model}${said}`,
        'Start a new conversation, or choose a model with a larger context.',
      ];
    case 'refused':
      return [
        `${name} refused the request${said}`,
        /data policy/i.test(text)
          ? 'For privacy, Hamster rules out providers that keep prompts. Choose another model, or set `allowDataCollection` and allow them in your account.'
          : "Reword it, check the account's privacy settings, or choose another model.",
      ];
    case 'rate-limit':
      return [`${name} is rate-limiting requests${said}`, LATER_HINT];
    case 'timeout':
    case 'server':
      return [`${name} failed${code}${said}`, LATER_HINT];
    case 'wrong-endpoint':
      return [`${name} does not answer as an OpenAI-compatible API${code}.`, ADDRESS_HINT];
    default:
      return [
        `${name} rejected the request${code}${said}`,
        text.includes('max_tokens')
          ? 'Lower the `maxOutputTokens` setting.'
          : 'Start a new conversation, or choose another model.',
      ];
  }
}

function contextLimit({ contextSize, text }: Complaint): number | undefined {
  const match =
    /context (?:length|size|window)(?: is| of)?(?: only)? \(?(\d[\d,]*)/i.exec(text) ??
    /> (\d[\d,]*) maximum/.exec(text);
  return contextSize ?? (match?.[1] ? Number(match[1].replaceAll(',', '')) : undefined);
}

/** The share of a context that one reply may take. */
export function outputShare(contextSize: number): number {
  return Math.floor(contextSize / 4);
}

function fittingOutput(text: string, contextSize: number | undefined): number | undefined {
  const affordable = /can only afford (\d+)/.exec(text)?.[1];
  if (affordable) return Number(affordable);
  const countsOutput = /in the (output|completion)|max_tokens/.test(text);
  return contextSize && countsOutput ? outputShare(contextSize) : undefined;
}

/** The error for a request that got no response at all. */
export function diagnoseConnection(cause: unknown, { name, place }: Endpoint): ModelError {
  const code = (cause as NodeJS.ErrnoException | undefined)?.code;
  const hint =
    place === 'openrouter'
      ? 'Check the network connection, then try again.'
      : `Start the server, if it is not running. ${ADDRESS_HINT}`;
  return new ModelError('unreachable', `Could not reach ${name} (${code ?? 'no answer'}).`, {
    hint,
    cause,
    retry: { mostAttempts: code === 'ECONNREFUSED' ? 2 : undefined },
  });
}
