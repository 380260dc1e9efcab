/**
 * The chunks are CommonJS, since only that can be loaded with a full code cache (see
 * `src/cli/launch/`). This plugin gives them two things that ES modules have: `import()` of a
 * package, and entries that other ES modules can import by name.
 */

const IMPORTER = 'import.cjs';

export const commonjsChunks = {
  name: 'commonjs-chunks',

  /** Code from a cache may not call `import()`, so a file that Node itself loads does that for it. */
  renderChunk(code, chunk, _, { chunks }) {
    const packages = chunk.dynamicImports.filter((id) => !(id in chunks));
    return packages.reduce(
      (text, id) => text.replaceAll(`import("${id}")`, `require("./${IMPORTER}")("${id}")`),
      code,
    );
  },

  /** Each entry is also an ES module, with the same names. */
  generateBundle(_, bundle) {
    const emit = (fileName, source) => this.emitFile({ type: 'asset', fileName, source });
    emit(IMPORTER, 'module.exports = (id) => import(id);\n');
    for (const { isEntry, name, fileName, exports } of Object.values(bundle)) {
      if (!isEntry) continue;
      const names = exports.join(', ');
      emit(`${name}.js`, `import all from './${fileName}';\nexport const { ${names} } = all;\n`);
    }
  },
};
