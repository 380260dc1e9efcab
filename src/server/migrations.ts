/** The server's tables. A script that has been released is never changed: add another. */
export const MIGRATIONS = [
  `CREATE TABLE members (
    id TEXT PRIMARY KEY,
    email TEXT UNIQUE,
    name TEXT,
    role TEXT NOT NULL,
    slack_user TEXT UNIQUE,
    issuer TEXT,
    subject TEXT,
    joined_at INTEGER,
    UNIQUE (issuer, subject)
  );
  CREATE TABLE credentials (
    digest TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    member TEXT REFERENCES members ON DELETE CASCADE,
    detail TEXT NOT NULL,
    expires_at INTEGER NOT NULL
  );
  CREATE INDEX credentials_by_expiry ON credentials (expires_at);
  CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL,
    actor TEXT NOT NULL,
    via TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT NOT NULL
  );
  CREATE TABLE oauth_clients (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    redirects TEXT NOT NULL,
    is_approved INTEGER NOT NULL DEFAULT 0
  );
  CREATE TABLE slack_requests (signature TEXT PRIMARY KEY, expires_at INTEGER NOT NULL);
  CREATE TABLE slack_reports (delivery TEXT PRIMARY KEY, origin TEXT NOT NULL)`,
  `ALTER TABLE members ADD COLUMN former_emails TEXT NOT NULL DEFAULT '[]';
  ALTER TABLE members ADD COLUMN warning TEXT;
  CREATE INDEX audit_by_subject ON audit (subject);
  CREATE TABLE servers (process TEXT PRIMARY KEY, origin TEXT NOT NULL)`,
];
