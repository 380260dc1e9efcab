/**
 * npm runs this in a clone, to build it. For `npm install --global git+URL` it first runs a second
 * npm there, to fetch the build tools. Before npm 12 that one inherits `--global`, with two results
 * that are mended here: it fetches nothing, and it puts a link to the clone, which is about to be
 * deleted, where the package is to be unpacked.
 *
 * That link also replaces whatever the first npm has unpacked there so far. `bundleDependencies`
 * in package.json sees to it that this is nothing: npm unpacks such a package before all others.
 * npm 10 then forgets that the libraries' binaries are optional, and would fetch those of every
 * system, so `optionalDependencies` names them again.
 */

import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';

const { npm_execpath: npmScript, npm_package_name: name } = process.env;
const isGitInstall = '_PACOTE_NO_PREPARE_' in process.env;

function npm(...args) {
  return execFileSync(process.execPath, [npmScript, ...args], { encoding: 'utf8' }).trim();
}

function linksHere(path) {
  return fs.existsSync(path) && fs.realpathSync(path) === fs.realpathSync('.');
}

if (isGitInstall) {
  const destination = join(npm('root', '--global'), name);
  if (linksHere(destination)) {
    fs.unlinkSync(destination);
    fs.mkdirSync(destination);
  }
  if (!fs.existsSync('node_modules')) {
    npm('ci', '--global=false', '--location=project', '--include=dev', '--ignore-scripts');
  }
}

await import('./build.js');
