/** The modes of QA. They are apart from the rest, so that parsing a command does not load it. */

export const QA_MODES = ['diff', 'full', 'quick', 'regression'] as const;
export type QaMode = (typeof QA_MODES)[number];
