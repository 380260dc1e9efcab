/** Talks to one running server about the files of its mirror. */

import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { InitializeParams, WorkspaceFolder } from 'vscode-languageserver-protocol';
import { FileChangeType } from 'vscode-languageserver-protocol';
import { LspConnection, type StartProcess } from './connection.ts';
import type { FileEvent, Mirror, Overrides } from './mirror.ts';
import {
  configurationSchema,
  type Diagnostic,
  fileOf,
  initializedSchema,
  locationsSchema,
  pullDiagnostics,
  pushSchema,
  RequestDeclined,
} from './protocol.ts';
import type { Dialect, ServerKind, ServerProgram } from './server-kind.ts';
import { languageOf } from './servers/servers.ts';

const EVENT_TYPES = {
  created: FileChangeType.Created,
  changed: FileChangeType.Changed,
  deleted: FileChangeType.Deleted,
};

export type Relation = 'definition' | 'references';

/** Counted from 0, as in the protocol. */
export interface Position {
  line: number;
  character: number;
}

export class LspClient {
  readonly connection: LspConnection;
  private readonly kind: ServerKind;
  private readonly mirror: Mirror;
  private readonly ready: Promise<Dialect>;
  private readonly documents = new Map<string, { text: string; version: number }>();
  private unsent: FileEvent[] = [];
  private lastVersion = 0;

  constructor(kind: ServerKind, program: ServerProgram, mirror: Mirror, start: StartProcess) {
    this.kind = kind;
    this.mirror = mirror;
    this.connection = new LspConnection(start, (method, params) =>
      answerServer(program, mirror.root, method, params),
    );
    this.ready = this.initialize(program);
    this.ready.catch((error) => this.connection.end(error));
  }

  /** Takes note of changes to the mirror. The server hears of them before its next question. */
  noteChanges(events: readonly FileEvent[]): void {
    this.unsent = this.unsent.concat(events);
  }

  async diagnose(paths: readonly string[]): Promise<Map<string, Diagnostic[]>> {
    const dialect = await this.openOnly(paths);
    const found = new Map<string, Diagnostic[]>();
    for (const path of this.documents.keys())
      found.set(path, await dialect.diagnose(this.uri(path)));
    return found;
  }

  async locate(
    relation: Relation,
    path: string,
    position: Position,
  ): Promise<{ file: string; line: number }[]> {
    await this.openOnly([path]);
    const answer = await this.connection.request(`textDocument/${relation}`, {
      textDocument: { uri: this.uri(path) },
      position,
      ...(relation === 'references' && { context: { includeDeclaration: true } }),
    });
    return locationsSchema
      .parse(answer)
      .map(({ uri, range }) => ({ file: fileOf(uri), line: range.start.line }));
  }

  private async initialize(program: ServerProgram): Promise<Dialect> {
    const { connection, mirror } = this;
    const own = program.dialect?.(connection);
    const answer = await connection.request('initialize', initializeParams(program, mirror.root));
    const { diagnosticProvider } = initializedSchema.parse(answer).capabilities;
    connection.notify('initialized', {});
    if (own) return own;
    if (!diagnosticProvider && !program.answersPulls) return pushDialect(connection);
    return { diagnose: (uri) => pullDiagnostics(connection, uri) };
  }

  /** An open file hides the mirror's, so only those in question stay open. */
  private async openOnly(paths: readonly string[]): Promise<Dialect> {
    const dialect = await this.ready;
    const texts = new Map(paths.map((path) => [path, this.mirror.read(path)]));
    for (const path of this.documents.keys()) {
      if (dialect.reset || texts.get(path) === undefined) this.close(path);
    }
    await dialect.reset?.();

    const events = this.unsent.splice(0);
    const changes = events.map(({ path, kind }) => ({
      uri: this.uri(path),
      type: EVENT_TYPES[kind],
    }));
    if (changes.length > 0) this.connection.notify('workspace/didChangeWatchedFiles', { changes });
    for (const [path, text] of texts) if (text !== undefined) this.send(path, text);

    await dialect.catchUp?.({
      versions: new Map(
        [...this.documents].map(([path, { version }]) => [this.uri(path), version]),
      ),
      hasChangedOnDisk: events.some(({ path, kind }) => kind !== 'changed' || !texts.has(path)),
    });
    return dialect;
  }

  private send(path: string, text: string): void {
    const known = this.documents.get(path);
    if (known?.text === text) return;
    const textDocument = { uri: this.uri(path), version: ++this.lastVersion };
    this.documents.set(path, { text, version: textDocument.version });
    if (known) {
      this.connection.notify('textDocument/didChange', {
        textDocument,
        contentChanges: [{ text }],
      });
    } else {
      const opened = { ...textDocument, languageId: languageOf(this.kind, path), text };
      this.connection.notify('textDocument/didOpen', { textDocument: opened });
    }
  }

  private close(path: string): void {
    this.documents.delete(path);
    this.connection.notify('textDocument/didClose', { textDocument: { uri: this.uri(path) } });
  }

  private uri(path: string): string {
    return uriOf(this.mirror.root, path);
  }
}

/** A running server whose mirror shows the draft. */
export interface RunningServer {
  kind: ServerKind;
  mirror: Mirror;
  client: LspClient;
  /** What the draft held when the mirror was made to show it. */
  drafted: Overrides;
  /** Shows the server other versions of some files. */
  show(overrides: Overrides): Promise<void>;
  /** Aborts when the draft is closed. */
  signal: AbortSignal;
}

function uriOf(root: string, path: string): string {
  return pathToFileURL(join(root, path)).href;
}

/** What Hamster tells a server about itself. */
function initializeParams(program: ServerProgram, root: string): InitializeParams {
  return {
    // A server ends when this process is gone, and in a jail it cannot see Hamster's.
    processId: null,
    clientInfo: { name: 'Hamster' },
    rootUri: uriOf(root, ''),
    workspaceFolders: workspaceFolders(program, root),
    initializationOptions: program.initializationOptions,
    capabilities: {
      general: { positionEncodings: ['utf-16'] },
      window: { workDoneProgress: true },
      workspace: {
        configuration: true,
        workspaceFolders: true,
        didChangeWatchedFiles: { dynamicRegistration: true },
      },
      textDocument: {
        publishDiagnostics: { versionSupport: true },
        // With this, pyright stops checking files that nobody has asked about.
        diagnostic: { dynamicRegistration: program.answersPulls ?? false },
        definition: {},
        references: {},
      },
      experimental: { serverStatusNotification: true },
    },
  };
}

/** Answers a request that the server makes. */
function answerServer(
  program: ServerProgram,
  root: string,
  method: string,
  params: unknown,
): unknown {
  if (method === 'workspace/workspaceFolders') return workspaceFolders(program, root);
  if (method === 'workspace/applyEdit') return { applied: false };
  if (method !== 'workspace/configuration') return null;
  return configurationSchema.parse(params).items.map(({ section, scopeUri }) => {
    const isScope = (folder: string): boolean => join(root, folder) === fileOf(scopeUri ?? '');
    return program.settings?.(section ?? undefined, program.folders?.find(isScope) ?? '') ?? null;
  });
}

function workspaceFolders({ folders = [''] }: ServerProgram, root: string): WorkspaceFolder[] {
  return folders.map((folder) => ({ uri: uriOf(root, folder), name: folder || basename(root) }));
}

/** Many servers push a quick pass and then a full one, with the same version. */
const QUIET_MS = 400;

/** For a server that can only push. A push counts if it is for the text that was last sent. */
function pushDialect(connection: LspConnection): Dialect {
  const pushed = new Map<string, Diagnostic[]>();
  let expected = new Map<string, number>();
  connection.listen('textDocument/publishDiagnostics', pushSchema, (push) => {
    const file = fileOf(push.uri);
    if (expected.has(file) && (push.version ?? expected.get(file)) === expected.get(file)) {
      pushed.set(file, push.diagnostics);
    }
  });

  return {
    async reset() {
      expected = new Map();
      pushed.clear();
      // A server clears a closed file's list. Any answer, even "unknown method", follows that push.
      await connection.request('$/hamster/ping', {}).catch((error) => {
        if (!(error instanceof RequestDeclined)) throw error;
      });
    },
    async catchUp({ versions }) {
      expected = new Map([...versions].map(([uri, version]) => [fileOf(uri), version]));
      await connection.until(() => pushed.size === expected.size, QUIET_MS);
    },
    diagnose: async (uri) => pushed.get(fileOf(uri)) ?? [],
  };
}
