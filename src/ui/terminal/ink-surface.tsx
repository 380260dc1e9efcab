import { EventEmitter } from 'node:events';
import { type DOMElement, type Instance, render } from 'ink';
import { createContext, type ReactNode } from 'react';
import type { Frame, Point, Size } from './screen.ts';

/** Where a text field puts its caret, relative to its own box. */
export interface CaretSlot {
  current?: { box: DOMElement; offset: Point } | undefined;
}

export const CaretContext = createContext<CaretSlot>({});

export interface SurfaceHooks {
  size(): Size;
  onCrash(error: unknown): void;
}

/**
 * Ink, with streams of its own in place of the terminal's. Ink lays out frames and `Screen` paints
 * them, because Ink's own painting wipes the scrollback when a window shrinks below a frame, and
 * draws nothing when CI is set. Ink is given no keyboard input.
 */
export class InkSurface {
  private readonly caret: CaretSlot = {};
  private readonly ink: Instance;
  private output = '';

  constructor(hooks: SurfaceHooks) {
    const stdout = Object.assign(new EventEmitter(), {
      write: (text: string) => {
        this.output = text;
      },
    });
    Object.defineProperty(stdout, 'columns', { get: () => hooks.size().columns });
    this.ink = render(null, {
      stdin: new EventEmitter() as unknown as NodeJS.ReadStream,
      stdout: stdout as unknown as NodeJS.WriteStream,
      // Each write is then one whole frame, with no delay and no cursor movement.
      debug: true,
      exitOnCtrlC: false,
      isScreenReaderEnabled: false,
    });
    this.ink.waitUntilExit().catch(hooks.onCrash);
  }

  draw(tree: ReactNode): Frame {
    this.ink.rerender(<CaretContext value={this.caret}>{tree}</CaretContext>);
    return { lines: this.output.split('\n'), caret: locate(this.caret) };
  }

  close(): void {
    this.ink.unmount();
  }
}

function locate({ current }: CaretSlot): Point | undefined {
  if (!current) return undefined;
  const point = { ...current.offset };
  for (let box: DOMElement | undefined = current.box; box; box = box.parentNode) {
    point.x += box.yogaNode?.getComputedLeft() ?? 0;
    point.y += box.yogaNode?.getComputedTop() ?? 0;
  }
  return point;
}
