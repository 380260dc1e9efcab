/**
 * The SDK refuses a whole answer for one flaw in it, and so a whole server for one tool. Answers are
 * repaired on their way from the transport to the SDK, which still does the paging and the checks.
 */

import { isSpecType, type JSONRPCMessage, type Transport } from '@modelcontextprotocol/client';
import { parseJson } from '../../platform/parse-json.ts';
import { printableLine } from '../../platform/printable.ts';
import { headline } from '../../platform/wording.ts';
import { isRecord, repairSchema } from './repair-schema.ts';

type Fields = Record<string, unknown>;

/** One walk through the pages of a server's tools. */
export class Listing {
  private readonly faults = new Set<string>();
  /** Each tool that was passed on, by name, as JSON. */
  private readonly passed = new Map<string, string>();
  private readonly cursors = new Set<string>();

  repairPage({ tools, nextCursor, ...rest }: Fields): Fields {
    // Servers also end a list with null or an empty text, or go round in a circle.
    const cursor = String(nextCursor ?? '');
    const isLast = cursor === '' || this.cursors.has(cursor);
    this.cursors.add(cursor);
    return {
      ...rest,
      // Go writes an empty list as null.
      tools: Array.isArray(tools) ? tools.flatMap((tool) => this.admit(tool)) : (tools ?? []),
      ...(!isLast && { nextCursor: cursor }),
    };
  }

  /** Each tool that cannot be used, with the reason. `kept` names those that the SDK let through. */
  leftOut(kept: readonly string[]): string[] {
    const names = new Set(kept);
    const refused = [...this.passed.keys()].filter((name) => !names.has(name));
    return [...this.faults, ...refused.map((name) => fault(name, 'its x-mcp-header is not valid'))];
  }

  /** Only what Hamster uses is kept. With no output schema, no result can fail to match one. */
  private admit(given: unknown): Fields[] {
    const { name, description, inputSchema, execution } = isRecord(given) ? given : ({} as Fields);
    if (typeof name !== 'string' || name.trim() === '') return this.leaveOut('one with no name');
    if (Object(execution).taskSupport === 'required') return [];

    const schema =
      typeof inputSchema === 'string' ? (parseJson(inputSchema) ?? false) : inputSchema;
    const tool = {
      name,
      description: typeof description === 'string' ? description : '',
      inputSchema: repairSchema(schema),
    };
    if (!isSpecType.Tool(tool))
      return this.leaveOut(fault(name, 'its arguments are not an object'));

    const [earlier, json] = [this.passed.get(name), JSON.stringify(tool)];
    if (earlier === json) return [];
    if (earlier) return this.leaveOut(fault(name, 'a second tool of that name'));
    this.passed.set(name, json);
    return [tool];
  }

  private leaveOut(text: string): [] {
    this.faults.add(text);
    return [];
  }
}

function fault(name: string, reason: string): string {
  return `${printableLine(headline(name))} (${reason})`;
}

/** Call it once the client has connected, which is when it sets the transport's listener. */
export function repairAnswers(transport: Transport, listing: () => Listing | undefined): void {
  const deliver = transport.onmessage;
  const repair = (result: Fields): Fields => {
    if ('content' in result || 'structuredContent' in result) return repairResult(result);
    return ('tools' in result && listing()?.repairPage(result)) || result;
  };
  transport.onmessage = (message, extra) => {
    const repaired = 'result' in message ? { ...message, result: repair(message.result) } : message;
    deliver?.(repaired as JSONRPCMessage, extra);
  };
}

/** The call has run by now, so whatever can be read of its result is worth more than an error. */
function repairResult({ content, structuredContent, isError, ...rest }: Fields): Fields {
  const given = content ?? [];
  if (!Array.isArray(given)) return { ...rest, content };
  const blocks = given.map(repairBlock);
  // Older versions of the protocol allow only an object here.
  const isLoose = !isRecord(structuredContent) && (structuredContent ?? undefined) !== undefined;
  if (isLoose && !given.some((block) => block?.type === 'text')) {
    blocks.push({ type: 'text', text: JSON.stringify(structuredContent) });
  }
  return {
    ...rest,
    content: blocks,
    ...(isRecord(structuredContent) && { structuredContent }),
    isError: Boolean(isError),
  };
}

function repairBlock(given: unknown): unknown {
  const set = Object.entries(isRecord(given) ? given : {}).filter(([, value]) => value !== null);
  const { annotations: _, ...block } = Object.fromEntries(set);
  if (isSpecType.ContentBlock(block)) return block;
  return { type: 'text', text: typeof given === 'string' ? given : JSON.stringify(given) };
}
