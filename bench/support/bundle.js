/** `node bundle.js FOLDER FILE`: bundles a source file as the build would, into `FOLDER/parts.js`. */

import { build } from 'rolldown';
import config from '../../rolldown.config.js';

const [dir, parts] = process.argv.slice(2);
await build({ ...config, input: { parts }, output: { ...config.output, dir } });
