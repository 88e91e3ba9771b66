import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import ReactMarkdown from "react-markdown";
import remarkBreaks from "remark-breaks";
import remarkGfm from "remark-gfm";
import { expect, test } from "vitest";
import { remarkAsMeant } from "./asMeant";

const html = (text: string) =>
  renderToStaticMarkup(
    createElement(ReactMarkdown, { remarkPlugins: [remarkGfm, remarkAsMeant, remarkBreaks] }, text),
  ).replace(/<\/?p>|\n/g, "");

test.each([
  "2*3*4 and 2**3**4",
  "(a+b)*(c+d)*e, or a*b + c*d",
  "pkg/__init__.py",
  "src/*.py and lib/*.js",
  "$3 to $4, $5-$10, $5 (in US$), $HOME/$USER",
  "Prices are $$ or $$$",
  "[^1]: A note",
  "$5/unit, total=5*10=50$",
  String.raw`C:\Users\_admin\*.txt and D:\_a\_b_\.git\#1`,
  String.raw`\\server\share or \\10.0.0.1\c$\_old`,
  String.raw`C:\Program Files (x86)\_app, %APPDATA%\.cache, ..\_build\*.o`,
])("%s stays as it is", (text) => expect(html(text)).toBe(text));

test.each(["$x_1 * y_1 * z$", "$n$", String.raw`\(a_i\)`, String.raw`\[ \{x\} \\[2pt] y \]`, "$$a + b$$"])(
  "%s is a formula, except in code",
  (text) => {
    expect(html(`So ${text}.`)).toBe(`So <var>${text}</var>.`);
    expect(html(`\`${text}\``)).toBe(`<code>${text}</code>`);
    expect(html(`~~~\n${text}`)).toBe(`<pre><code>${text}</code></pre>`);
  },
);

test.each([
  ["*a*, **b** and ***c***", "<em>a</em>, <strong>b</strong> and <em><strong>c</strong></em>"],
  [String.raw`**C:\a\_b** or C:\\c, snake\_case`, String.raw`<strong>C:\a\_b</strong> or C:\c, snake_case`],
  [String.raw`$2\pi r_{max}$`, String.raw`<var>$2\pi r_{max}$</var>`],
  ["[It](out/my notes.md)", '<a href="out/my%20notes.md">It</a>'],
  [String.raw`See \[1\]`, "See [1]"],
  ["> $$\n> a\n> =\n> - b\n> $$", "<blockquote><var>$$ a = - b $$</var></blockquote>"],
  ["<div>\na<BR />b", "&lt;div&gt;<br/>a<br/>b"],
  ["[1]: http://a.example", '[1]: <a href="http://a.example">http://a.example</a>'],
])("%j", (text, expected) => expect(html(text)).toBe(expected));

test.each([
  ["| `x|y` | z |", ["<code>x|y</code>", "z"]],
  ["`x||y` | `a\\|b`", ["<code>x||y</code>", "<code>a|b</code>"]],
  ["| $|x|^2$ | z |", ["<var>$|x|^2$</var>", "z"]],
  ["| $5 | 10$ |", ["$5", "10$"]],
  ["| a | b | c |", ["a", "b | c"]],
  ["| a<br>b | c |", ["a<br/>b", "c"]],
])("the row %s keeps its cells", (row, cells) => {
  const found = html(`| A | B |\n|-|-|\n${row}`).matchAll(/<td>(.*?)<\/td>/g);
  expect([...found].map(([, cell]) => cell)).toEqual(cells);
});
