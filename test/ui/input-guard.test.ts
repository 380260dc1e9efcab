import { expect, it } from 'vitest';
import { InputGuard } from '../../src/ui/input-guard.ts';
import { type Key, keyOf } from '../../src/ui/terminal/terminal.ts';

const [UP, DOWN, LEFT] = ['\x1b[A', '\x1b[B', '\x1b[D'];

/** Presses keys at a steady pace on a prompt that opened over the message `text`. */
function press(keys: (string | Key)[], { text = '', paceMs = 100, isCompleting = false } = {}) {
  const guard = new InputGuard(0);
  const routes = keys.map((pressed, index) => {
    const key = typeof pressed === 'string' ? keyOf(pressed) : pressed;
    const route = guard.route(key, { text, isCompleting }, (index + 1) * paceMs);
    if (route === 'message' && ['text', 'paste'].includes(key.name)) text += key.text;
    return route;
  });
  return { routes, text, isFocused: guard.isFocused };
}

it.each([1, 30, 200, 1000, 1900])('keeps a sentence in the message, at %i ms a key', (paceMs) => {
  const sentence = 'yes and 1 more';
  for (let opened = 0; opened <= sentence.length; opened++) {
    const keys = [...sentence.slice(opened), '\r'];
    const { routes, text, isFocused } = press(keys, { text: sentence.slice(0, opened), paceMs });
    expect(routes).toEqual([...Array(keys.length - 1).fill('message'), 'nowhere']);
    expect({ text, isFocused }).toEqual({ text: sentence, isFocused: false });
  }
});

it('gives the prompt nothing of a sentence, however slowly it is typed', () => {
  const { routes } = press([...'yes and 1 more\r'], { paceMs: 60_000 });
  expect(new Set(routes)).toEqual(new Set(['message', 'send']));
});

it('gives the prompt no Enter, no Up and Enter, and no paste', () => {
  expect(press(['\r', '\r', UP, '\r'], { paceMs: 5000 }).routes).toEqual(Array(4).fill('nowhere'));
  expect(press([{ name: 'paste', text: 'y' }, '\r']).routes).toEqual(['message', 'nowhere']);
});

it('does not take a character that was there before the prompt for an answer', () => {
  expect(press(['\r'], { text: 'y' }).routes).toEqual(['nowhere']);
});

it('leaves the arrows and a completing Tab to a message that is being edited', () => {
  expect(press([LEFT, DOWN], { text: 'typo' }).routes).toEqual(['message', 'message']);
  expect(press(['\t'], { text: '@sr', isCompleting: true }).routes).toEqual(['message']);
});

it('lets one character and Enter, Tab, or an arrow through', () => {
  expect(press(['y', '\r']).routes).toEqual(['message', 'answer']);
  expect(press(['\t', '\r']).routes).toEqual(['focus', 'prompt']);
  expect(press([DOWN, '\r']).routes).toEqual(['prompt', 'prompt']);
});

it('takes the keyboard back for a paste', () => {
  const { routes } = press(['\t', { name: 'paste', text: 'text' }, '\r']);
  expect(routes).toEqual(['focus', 'message', 'nowhere']);
});

it('gives a prompt the first character or the paste that it claims, and no later character', () => {
  const route = (guard: InputGuard, key: Key, text: string) =>
    guard.route(key, { text, isCompleting: false, isClaimed: true }, 1);
  expect(route(new InputGuard(0), keyOf('a'), 'yes ')).toBe('message');
  const guard = new InputGuard(0);
  expect(route(guard, keyOf('a'), '')).toBe('prompt');
  expect(route(guard, { name: 'paste', text: 'text' }, 'half')).toBe('prompt');
});

it('sends a held message at the second Enter, and a command at the first', () => {
  expect(press(['\r', '\r'], { text: 'more' }).routes).toEqual(['nowhere', 'send']);
  expect(press([...'/undo\r']).routes.at(-1)).toBe('send');
});

it('takes no Tab and Enter for an answer from someone who was completing a word', () => {
  const text = 'look at src/ind';
  expect(press(['\t', '\r'], { text })).toMatchObject({
    routes: ['focus', 'nowhere'],
    isFocused: false,
  });
  expect(press(['\t', '\t', '\r'], { text }).routes.at(-1)).toBe('nowhere');
  expect(press(['\t', '\r'], { text: '/undo' }).routes.at(-1)).toBe('send');
});

it('lets that person answer once they have chosen, or have been told', () => {
  const text = 'half';
  expect(press(['\t', 'y', '\r'], { text }).routes).toEqual(['focus', 'prompt', 'prompt']);
  expect(press(['\t', '\r', '\t', '\r'], { text }).routes.slice(2)).toEqual(['focus', 'prompt']);
});

it('gives the prompt nothing of a walk through the history', () => {
  expect(press([UP, UP, DOWN, '\r']).routes).toEqual(Array(4).fill('nowhere'));
  expect(press([UP, DOWN, DOWN]).routes).toEqual(['nowhere', 'nowhere', 'prompt']);
});
