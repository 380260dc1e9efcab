/** Whose certificates Hamster trusts, and what to say about one that it does not. */

import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { SecureContext } from 'node:tls';

/** A company sets these for Node, OpenSSL, curl, Python and Nix. Each adds to Node's own list. */
const FILE_VARIABLES = [
  'NODE_EXTRA_CA_CERTS',
  'SSL_CERT_FILE',
  'CURL_CA_BUNDLE',
  'REQUESTS_CA_BUNDLE',
  'NIX_SSL_CERT_FILE',
];
/** Debian, Fedora, SUSE and Alpine. Node 20 cannot read the system's store by itself. */
const LINUX_STORES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const PEM = /-----BEGIN (TRUSTED )?CERTIFICATE-----[^-]+-----END (TRUSTED )?CERTIFICATE-----/g;

const UNKNOWN_ISSUER =
  /^(UNABLE_TO_(GET_ISSUER_CERT(_LOCALLY)?|VERIFY_LEAF_SIGNATURE)|SELF_SIGNED_CERT_IN_CHAIN|DEPTH_ZERO_SELF_SIGNED_CERT|CERT_UNTRUSTED)$/;
const OTHER_FLAW =
  /^(CERT_|ERROR_IN_CERT_|INVALID_(CA|PURPOSE)$|PATH_LENGTH_EXCEEDED$|UNABLE_TO_DE(CRYPT_CERT|CODE_ISSUER)_)/;

export interface Authorities {
  /** In PEM. */
  certificates: string[];
  /** The same, parsed once for all connections. */
  context: SecureContext;
}

let trusted: (Authorities & { variables: string }) | undefined;

/** Node's authorities, the system's, and those that the variables name. Read at the first use. */
export function trustedAuthorities(): Authorities {
  const variables = [...FILE_VARIABLES, 'SSL_CERT_DIR'].map((name) => process.env[name]).join('\0');
  if (trusted?.variables === variables) return trusted;

  const tls: typeof import('node:tls') & { getCACertificates?(store: string): string[] } =
    process.getBuiltinModule('node:tls');
  const folders = process.env.SSL_CERT_DIR?.split(delimiter) ?? [];
  const files = [
    ...FILE_VARIABLES.flatMap((name) => process.env[name] || []),
    ...folders.flatMap(listFolder),
    ...(process.platform === 'linux' ? LINUX_STORES : []),
  ];
  const all = [
    ...(tls.getCACertificates?.('default') ?? tls.rootCertificates),
    ...((process.platform !== 'linux' && tls.getCACertificates?.('system')) || []),
    ...[...new Set(files)].flatMap(readCertificates),
  ];
  // The lists are mostly the same, and each certificate is slow to parse.
  const certificates = [...new Map(all.map((pem) => [pem.replace(/\s/g, ''), pem])).values()];
  trusted = { variables, certificates, context: tls.createSecureContext({ ca: certificates }) };
  return trusted;
}

/** Undefined if `code` is not that of a bad certificate. */
export function explainCertificate(
  code: string,
  host: string,
): { message: string; hint: string } | undefined {
  const subject = `The certificate of ${host}`;
  if (UNKNOWN_ISSUER.test(code)) {
    const empty = FILE_VARIABLES.find((name) => {
      const file = process.env[name];
      return file && readCertificates(file).length === 0;
    });
    return {
      message: `${subject} is not signed by an authority that Hamster trusts (${code}).`,
      hint: empty
        ? `${empty} names a file that cannot be read or holds no PEM certificate. Correct it.`
        : "If your company or your own server signs it, set NODE_EXTRA_CA_CERTS to a PEM file with that authority's certificate.",
    };
  }
  if (code === 'CERT_HAS_EXPIRED' || code === 'CERT_NOT_YET_VALID') {
    return {
      message: `${subject} ${code === 'CERT_HAS_EXPIRED' ? 'has expired' : 'is not valid yet'}.`,
      hint: "Check this machine's clock. If it is right, the certificate must be replaced.",
    };
  }
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    return {
      message: `${subject} was made for another name.`,
      hint: 'Check the address. A network that wants a sign-in, as in a hotel, can also cause this.',
    };
  }
  if (!OTHER_FLAW.test(code)) return undefined;
  return { message: `${subject} is not valid (${code}).`, hint: 'Tell whoever runs that server.' };
}

/** A variable that is left over and names nothing must not stop requests that do not need it. */
function readCertificates(file: string): string[] {
  try {
    return readFileSync(file, 'latin1').match(PEM) ?? [];
  } catch {
    return [];
  }
}

function listFolder(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}
