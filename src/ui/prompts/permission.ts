import { withoutKeys } from '../../platform/api-keys.ts';
import { count } from '../../platform/wording.ts';
import type { Answer, Approval, Question } from '../../tools/permission/question.ts';
import { safe, wrap } from '../text.ts';
import { theme } from '../theme.ts';
import type { Ui } from '../ui.ts';
import { type Choice, ChoicePrompt } from './choice-prompt.tsx';
import { TextPrompt } from './text-prompt.tsx';

const KEYS: Record<Approval, string> = { once: 'y', always: 'a', allowlist: 'c' };
const MOST_DIFF_LINES = 400;
/** About what the choices, the message and the status line take. */
const LIVE_ROWS = 9;

/** Puts one of the agent's questions to the user. */
export async function askPermission(
  ui: Ui,
  question: Question,
  signal: AbortSignal,
): Promise<Answer> {
  const choices: Choice<Approval | 'no' | 'explain'>[] = [
    ...question.choices.map(({ approval, label }) => ({
      key: KEYS[approval],
      label,
      value: approval,
    })),
    { key: 'n', label: 'No', value: 'no' },
  ];
  if (!question.isHamstersOwn) {
    choices.push({ key: 'r', label: 'No, and tell the model why', value: 'explain' });
  }
  const chosen = (await putQuestion(ui, question, choices, signal)) ?? 'no';
  if (chosen !== 'explain') return { approval: chosen };

  const reason = await ui.prompts.open<string>(
    (settle) => new TextPrompt('Why not, or what should it do instead?', false, settle),
    signal,
  );
  return { approval: 'no', reason: reason && withoutKeys(reason) };
}

/** The question goes to the transcript, where it is whole at any length. Esc interrupts the turn. */
export async function putQuestion<T>(
  ui: Ui,
  question: Omit<Question, 'choices'>,
  choices: Choice<T>[],
  signal: AbortSignal,
): Promise<T | undefined> {
  const { transcript, prompts, composer, tasks, display } = ui;
  const notes = question.notes.filter((note) => !transcript.hasTold(note));
  const lines = await describeQuestion({ ...question, notes }, transcript.width);
  if (lines.length > Math.max(display.screen.size.rows - LIVE_ROWS, 3)) {
    lines.push(theme.warning(`  ↑ This question is ${count(lines.length, 'line')} long.`));
  }
  transcript.add(lines, question);
  ui.alert('Hamster has a question.');

  const chosen = await prompts.open<Choice<T>>((settle) => {
    const prompt: ChoicePrompt<T> = new ChoicePrompt(choices, {
      settle,
      onEscape() {
        // Over the review there is no turn to interrupt, and the review stays.
        if (prompts.stack.length === 1) tasks.interrupt();
        settle(undefined);
      },
      onStrayInput(text) {
        prompt.guard.release();
        composer.editor.insert(text);
      },
    });
    return prompt;
  }, signal);
  const answer = safe(chosen?.label ?? 'Not answered');
  transcript.add(wrap(answer, transcript.width, theme.accent('  → ')), question);
  return chosen?.value;
}

async function describeQuestion(
  { title, subject, notes, diff }: Omit<Question, 'choices'>,
  width: number,
): Promise<string[]> {
  const lines = [
    ...wrap(theme.strong(safe(title)), width, theme.accent('? ')),
    ...(subject ? wrap(theme.code(safe(subject)), width, '  ') : []),
    ...notes.flatMap((note) => wrap(theme.muted(safe(note)), width, '  ')),
  ];
  if (!diff) return lines;
  const { renderDiff } = await import('../diff/render-diff.ts');
  const rows = renderDiff(diff, { columns: width - 2, maxLines: MOST_DIFF_LINES });
  return [...lines, '', ...rows.map((row) => `  ${row}`), ''];
}
