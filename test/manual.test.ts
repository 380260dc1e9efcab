import fs from 'node:fs';
import { posix } from 'node:path';
import { marked } from 'marked';
import { expect, it } from 'vitest';

const INDEX = 'docs/README.md';

const pages = fs
  .readdirSync('docs')
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);

function tokensOf(page: string, ...types: string[]) {
  const found: any[] = [];
  marked.walkTokens(marked.lexer(fs.readFileSync(page, 'utf8')), (token) => {
    if (types.includes(token.type)) found.push(token);
  });
  return found;
}

/** As GitHub makes them. */
const anchorsOf = (page: string) =>
  tokensOf(page, 'heading').map(({ text }) =>
    text
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

const linksOf = (page: string) =>
  tokensOf(page, 'link', 'image')
    .filter(({ href }) => !URL.canParse(href))
    .map(({ href }) => {
      const [path, anchor] = href.split('#');
      return { page, file: path ? posix.join(posix.dirname(page), path) : page, anchor };
    });

it('has no link that leads nowhere', () => {
  const links = ['README.md', 'CHANGELOG.md', ...pages].flatMap(linksOf);
  expect(links.map(({ page }) => page)).toContain('CHANGELOG.md');
  const broken = links.filter(
    ({ file, anchor }) => !fs.existsSync(file) || (anchor && !anchorsOf(file).includes(anchor)),
  );
  expect(broken).toEqual([]);
});

it('lists every page in the index', () => {
  const listed = [INDEX, ...linksOf(INDEX).map(({ file }) => file)];
  expect(pages.filter((page) => !listed.includes(page))).toEqual([]);
});

it('links to the index from the README', () => {
  expect(linksOf('README.md').map(({ file }) => file)).toContain(INDEX);
});
