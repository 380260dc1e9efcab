#!/usr/bin/env node
// CommonJS, by the package.json beside it: Node takes longer to start from an ES module.
require('../dist/launch.cjs').launch(process.argv.slice(2));
