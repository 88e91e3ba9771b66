import "./markdown.css";
import { useThrottledValue } from "@mantine/hooks";
import { IconPhotoOff } from "@tabler/icons-react";
import { type ComponentProps, memo, type ReactNode, useDeferredValue, useRef } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import rehypeHighlight from "rehype-highlight";
import remarkBreaks from "remark-breaks";
import remarkCjkFriendly from "remark-cjk-friendly/parseOnly";
import remarkGfm from "remark-gfm";
import { remarkAsMeant } from "./asMeant";
import { Copy } from "./Copy";
import { Fallback } from "./Fallback";
import { FileLink } from "./Files";
import { Formula } from "./Formula";

const MAX_MARKDOWN_CHARS = 200_000;
const CHARS_PER_MS = 100;

/** Opens only web and mail addresses, in a new tab. */
export function Link({ href, children }: { href?: string; children?: ReactNode }) {
  if (!href || !/^(https?:\/\/|mailto:)/i.test(href))
    return <FileLink href={href ?? ""}>{children}</FileLink>;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

function CodeBlock({ children }: ComponentProps<"pre">) {
  const block = useRef<HTMLPreElement>(null);
  return (
    <div className="code-block">
      <pre ref={block} tabIndex={0}>
        {children}
      </pre>
      <Copy label="Copy the code" text={() => block.current?.textContent ?? ""} />
    </div>
  );
}

const components: Components = {
  a: Link,
  pre: CodeBlock,
  var: ({ children }) => <Formula written={String(children)} />,
  // Loading an image would tell its host whatever a model had been talked into putting in the address.
  img: ({ src, alt }) => (
    <Link href={src}>
      <IconPhotoOff size={14} /> {alt || "Image"} (not loaded)
    </Link>
  ),
  table: ({ children }) => (
    <div className="table-frame" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
  input: ({ checked }) => <span className="tick" role="img" aria-label={checked ? "Done" : "To do"} />,
};

const Rendered = memo(({ text }: { text: string }) => {
  const plain = <div className="as-typed">{text}</div>;
  if (text.length > MAX_MARKDOWN_CHARS) return plain;
  return (
    // Text may nest too deeply to render.
    <Fallback to={plain}>
      <ReactMarkdown
        remarkPlugins={[[remarkGfm, { singleTilde: false }], remarkCjkFriendly, remarkAsMeant, remarkBreaks]}
        rehypePlugins={[rehypeHighlight]}
        components={components}
        urlTransform={String} // `Link` decides what opens
      >
        {text}
      </ReactMarkdown>
    </Fallback>
  );
});

/** Text from a model or a tool. HTML in it is shown as text. */
export function Markdown({ text, small }: { text: string; small?: boolean }) {
  // Each piece of a streamed answer means parsing all of it again, so a long one is redrawn less often.
  const settled = useThrottledValue(text, text.length / CHARS_PER_MS);
  return (
    <div className="markdown" data-small={small} dir="auto">
      <Rendered text={useDeferredValue(settled)} />
    </div>
  );
}
