/** `node bundle.js FOLDER INPUTS`: bundles the source files that the JSON names, as the build does. */

import { build } from 'rolldown';
import config from '../../rolldown.config.js';

const [dir, input] = process.argv.slice(2);
await build({ ...config, input: JSON.parse(input), output: { ...config.output, dir } });
