import type { Dialogue } from './dialogue.ts';

/** No comes first, so that a habitual Enter declines. So does having nobody to ask. */
export async function askYesOrNo(dialogue: Dialogue, question: string): Promise<boolean> {
  const options = [
    { label: 'No', value: false },
    { label: 'Yes', value: true },
  ];
  return (await dialogue.choose(question, options)) ?? false;
}
