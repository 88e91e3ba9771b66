import "./markdown.css";
import { IconPhotoOff } from "@tabler/icons-react";
import { Component, type ComponentProps, memo, type ReactNode, useDeferredValue, useRef } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import rehypeHighlight from "rehype-highlight";
import remarkCjkFriendly from "remark-cjk-friendly/parseOnly";
import remarkGfm from "remark-gfm";
import { Copy } from "./Copy";
import { FileLink } from "./Files";

const MAX_MARKDOWN_CHARS = 200_000;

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
      <pre ref={block}>{children}</pre>
      <Copy label="Copy the code" text={() => block.current?.textContent ?? ""} />
    </div>
  );
}

const components: Components = {
  a: Link,
  pre: CodeBlock,
  // Loading an image would tell its host whatever a model had been talked into putting in the address.
  img: ({ src, alt }) => (
    <Link href={src}>
      <IconPhotoOff size={14} /> {alt || "Image"} (not loaded)
    </Link>
  ),
  table: ({ children }) => (
    <div className="table-frame">
      <table>{children}</table>
    </div>
  ),
  input: ({ checked }) => <span className="tick" role="img" aria-label={checked ? "Done" : "To do"} />,
};

/** Shows the text as it is if it nests too deeply to render. */
class OrPlain extends Component<{ plain: ReactNode; children: ReactNode }> {
  state = { failed: false };
  static getDerivedStateFromError = () => ({ failed: true });
  render = () => (this.state.failed ? this.props.plain : this.props.children);
}

const Rendered = memo(({ text }: { text: string }) => {
  const plain = <div className="as-typed">{text}</div>;
  if (text.length > MAX_MARKDOWN_CHARS) return plain;
  return (
    <OrPlain plain={plain}>
      <ReactMarkdown
        remarkPlugins={[[remarkGfm, { singleTilde: false }], remarkCjkFriendly]}
        rehypePlugins={[rehypeHighlight]}
        components={components}
      >
        {text}
      </ReactMarkdown>
    </OrPlain>
  );
});

/** Text from a model or a tool. HTML in it is shown as text. */
export function Markdown({ text, small }: { text: string; small?: boolean }) {
  return (
    <div className="markdown" data-small={small} dir="auto">
      <Rendered text={useDeferredValue(text)} />
    </div>
  );
}
