import type { Check, ProjectTree } from '../check.ts';

export function goChecks(tree: ProjectTree, folder: string): Check[] {
  if (!tree.list(folder).includes('go.mod')) return [];
  return [
    { kind: 'lint', folder, command: 'go vet ./...', definition: '' },
    { kind: 'test', folder, command: 'go test ./...', definition: '' },
  ];
}
