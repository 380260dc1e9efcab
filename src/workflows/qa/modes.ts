export const QA_MODES = ['diff', 'full', 'quick', 'regression'] as const;
export type QaMode = (typeof QA_MODES)[number];
