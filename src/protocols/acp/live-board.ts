import type { Draw } from '../../operations/dialogue.ts';
import { Card, output } from './card.ts';
import type { Channel } from './channel.ts';

const SIZE = { columns: 80, rows: 40 };
const REDRAW_MS = 1000;

/** A command's own picture of its work, as a card that is kept up to date. */
export class LiveBoard {
  private readonly card: Card;
  private readonly draw: Draw;
  private readonly timer: NodeJS.Timeout;
  private shown = '';

  constructor(channel: Channel, draw: Draw) {
    this.card = new Card(channel, { title: 'Progress', kind: 'other' });
    this.draw = draw;
    this.timer = setInterval(() => this.redraw(), REDRAW_MS);
    this.redraw();
  }

  end(): void {
    clearInterval(this.timer);
    this.redraw();
    this.card.end(true);
  }

  private redraw(): void {
    const picture = this.draw(SIZE).join('\n');
    if (picture !== this.shown) this.card.update({ content: [output(picture)] });
    this.shown = picture;
  }
}
