/** The pieces that the live area, the prompts and the review are drawn with. */

import { Box, type DOMElement, Text } from 'ink';
import { type ReactNode, useContext, useLayoutEffect, useRef } from 'react';
import type { FieldView } from './input/editor.ts';
import { CaretContext } from './terminal/ink-surface.tsx';
import { windowStart } from './text.ts';
import { theme } from './theme.ts';

/** Styled lines, each exactly one row high. */
export function Lines({ lines }: { lines: readonly string[] }): ReactNode {
  return (
    <Box flexDirection="column" flexShrink={0}>
      {lines.map((line, row) => (
        <Text key={row} wrap="truncate">
          {line.replaceAll('\t', '    ') || ' '}
        </Text>
      ))}
    </Box>
  );
}

/** Puts the terminal's own cursor at the caret, which is where an input method opens its window. */
export function Field({ lines, caret }: FieldView): ReactNode {
  const slot = useContext(CaretContext);
  const box = useRef<DOMElement>(null);
  useLayoutEffect(() => {
    if (!caret || !box.current) return undefined;
    slot.current = { box: box.current, offset: caret };
    return () => {
      slot.current = undefined;
    };
  });
  return (
    <Box ref={box} flexDirection="column" flexShrink={0}>
      <Lines lines={lines} />
    </Box>
  );
}

/** Up to `rows` items around the selected one. Only those are labelled, however many there are. */
export function menuLines<T>(
  items: readonly T[],
  selected: number | undefined,
  rows: number,
  label: (item: T, index: number) => string,
): string[] {
  const start = windowStart(selected ?? 0, items.length, rows);
  return items.slice(start, start + rows).map((item, row) => {
    const text = label(item, start + row);
    return start + row === selected ? theme.selected(`❯ ${text}`) : `  ${text}`;
  });
}
