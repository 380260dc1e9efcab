/**
 * Some of Node's own modules take milliseconds to load, and most starts never call them. This
 * plugin has Hamster's code load each at its first call.
 */

const LATE = /^node:(module|readline|stream\/consumers)$/;
const PREFIX = '\0late:';

export const lateBuiltins = {
  name: 'late-builtins',
  resolveId: {
    filter: { id: LATE },
    handler(id, importer = '') {
      const isOwn = importer.endsWith('.ts') && !importer.includes('node_modules');
      return isOwn ? `${PREFIX}${id}` : null;
    },
  },
  load: {
    filter: { id: new RegExp(`^${PREFIX}`) },
    handler(id) {
      const name = id.slice(PREFIX.length);
      const get = `process.getBuiltinModule('${name}')`;
      // Only plain functions can be put off. To import anything else fails the build.
      return Object.entries(process.getBuiltinModule(name))
        .filter(([key, value]) => typeof value === 'function' && /^[a-z]/.test(key))
        .map(([key]) => `export const ${key} = (...args) => ${get}.${key}(...args);`)
        .join('\n');
    },
  },
};
