import type { Check, ProjectTree } from '../check.ts';

export function cargoChecks(tree: ProjectTree, folder: string): Check[] {
  if (!tree.list(folder).includes('Cargo.toml')) return [];
  // Otherwise an old failure in one target would hide a new one in the next.
  return [{ kind: 'test', folder, command: 'cargo test --no-fail-fast', definition: '' }];
}
