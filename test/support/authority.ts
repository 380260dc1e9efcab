/** A made-up certificate authority. Node can sign but cannot write X.509, so the DER is built here. */

import { generateKeyPairSync, randomBytes, sign, X509Certificate } from 'node:crypto';
import { isIPv4 } from 'node:net';
import { join } from 'node:path';
import { makeFolder } from './folders.ts';

const DAY = 24 * 60 * 60 * 1000;

function der(tag: number, ...parts: Buffer[]) {
  const content = Buffer.concat(parts);
  const size = content.length;
  const length = size < 128 ? [size] : size < 256 ? [0x81, size] : [0x82, size >> 8, size & 255];
  return Buffer.concat([Buffer.from([tag, ...length]), content]);
}

const sequence = (...parts: Buffer[]) => der(0x30, ...parts);
const oid = (hex: string) => der(0x06, Buffer.from(hex, 'hex'));
const commonName = (name: string) =>
  sequence(der(0x31, sequence(oid('550403'), der(0x0c, Buffer.from(name)))));
const daysFromNow = (days: number) => {
  const digits = new Date(Date.now() + days * DAY).toISOString().replace(/\D/g, '');
  return der(0x17, Buffer.from(`${digits.slice(2, 14)}Z`));
};
const newKeys = () => generateKeyPairSync('ec', { namedCurve: 'P-256' });

const ECDSA_SHA256 = sequence(oid('2a8648ce3d040302'));
const IS_AUTHORITY = sequence(oid('551d13'), der(0x04, sequence(der(0x01, Buffer.from([255])))));

function altNames(hosts: string[]) {
  const names = hosts.map((host) =>
    isIPv4(host)
      ? der(0x87, Buffer.from(host.split('.').map(Number)))
      : der(0x82, Buffer.from(host)),
  );
  return sequence(oid('551d11'), der(0x04, sequence(...names)));
}

/** `file` holds its certificate, for NODE_EXTRA_CA_CERTS. `issue` gives a TLS server's options. */
export function makeAuthority() {
  const name = `Made-up CA ${randomBytes(4).toString('hex')}`;
  const own = newKeys();
  const certify = (subject: string, { publicKey }: typeof own, extension: Buffer, days: number) => {
    const signed = sequence(
      der(0xa0, der(0x02, Buffer.from([2]))),
      der(0x02, Buffer.from([1]), randomBytes(8)),
      ECDSA_SHA256,
      commonName(name),
      sequence(daysFromNow(-2), daysFromNow(days)),
      commonName(subject),
      publicKey.export({ type: 'spki', format: 'der' }),
      der(0xa3, sequence(extension)),
    );
    const signature = der(0x03, Buffer.from([0]), sign('sha256', signed, own.privateKey));
    return new X509Certificate(sequence(signed, ECDSA_SHA256, signature)).toString();
  };

  const pem = certify(name, own, IS_AUTHORITY, 2);
  return {
    pem,
    file: join(makeFolder({ 'ca.pem': pem }), 'ca.pem'),
    issue(hosts: string[], { isExpired = false } = {}) {
      const keys = newKeys();
      const cert = certify('server', keys, altNames(hosts), isExpired ? -1 : 2);
      return { cert, key: keys.privateKey.export({ type: 'pkcs8', format: 'pem' }) as string };
    },
  };
}
