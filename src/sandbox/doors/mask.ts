import escapeStringRegexp from 'escape-string-regexp';

/** Shorter values, such as `true` or `3000`, are no secrets and would match all over the place. */
const MIN_LENGTH = 6;

/** Replaces secret values in text with their names. */
export class Mask {
  private readonly names = new Map<string, string>();
  private readonly pattern: RegExp | undefined;

  constructor(secrets: readonly (readonly [name: string, value: string])[]) {
    for (const [name, value] of secrets) {
      for (const part of partsOf(value)) this.names.set(part, name);
    }
    const longestFirst = [...this.names.keys()].sort((a, b) => b.length - a.length);
    const escaped = longestFirst.map(escapeStringRegexp);
    this.pattern = escaped.length > 0 ? new RegExp(escaped.join('|'), 'g') : undefined;
  }

  apply(text: string): string {
    if (!this.pattern) return text;
    return text.replace(this.pattern, (value) => markOf(this.names.get(value) as string));
  }

  /** The names of the secrets that `text` holds. */
  namesIn(text: string): string[] {
    const values = (this.pattern && text.match(this.pattern)) ?? [];
    return [...new Set(values.map((value) => this.names.get(value) as string))];
  }

  /** What `apply` may put in place of a value. */
  get marks(): string[] {
    return [...new Set(this.names.values())].map(markOf);
  }

  /** How much of `text` can be masked now, whatever follows it. */
  safeLength(text: string): number {
    if (!this.pattern) return text.length;
    let end = text.length;
    for (const value of this.names.keys()) {
      let start = Math.max(0, text.length - value.length + 1);
      while (start < end && !value.startsWith(text.slice(start))) start++;
      end = Math.min(end, start);
    }
    // The start of one secret may be the end of another, which has to stay whole.
    for (const { index, 0: value } of text.matchAll(this.pattern)) {
      if (index < end && end < index + value.length) return index;
    }
    return end;
  }
}

function markOf(name: string): string {
  return `[masked ${name}]`;
}

/** Each line on its own, and the password in an address: programs print those apart. */
export function partsOf(value: string): string[] {
  const password = /:\/\/[^/\s:@]*:([^/\s@]+)@/.exec(value)?.[1] ?? '';
  const parts = [...value.split('\n'), password].map((part) => part.trim());
  return parts.filter((part) => part.length >= MIN_LENGTH);
}
