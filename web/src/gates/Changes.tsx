import { asText } from "../parts/Arguments";
import type { FileDiff, Review } from "../run/events";

const SIGNS = { context: " ", added: "+", removed: "-" };
const OPEN_FILES = 5;

const figure = (number: number) => number.toLocaleString("en");

/** The list of files that would change, what git would do, and then each file's lines. */
export function Changes({ review: { files, git } }: { review: Review }) {
  return (
    <>
      <ul className="changed-files" aria-label="Changes" tabIndex={0}>
        {files.map((file) => (
          <li key={file.path}>
            <span className="status">{file.status}</span>
            <span>
              <b>{asText(file.path)}</b>
              {file.notes.map((note) => (
                <div key={note}>{asText(note)}</div>
              ))}
            </span>
            {file.added + file.removed > 0 && (
              <span className="figures">
                <ins>+{figure(file.added)}</ins> <del>−{figure(file.removed)}</del>
              </span>
            )}
          </li>
        ))}
        {git.map((words, n) => (
          <li key={n}>
            <span className="status">git</span>
            <span>{asText(words)}</span>
          </li>
        ))}
      </ul>
      {files.some((file) => file.hunks.length) && (
        <div className="diffs">
          {files
            .filter((file) => file.hunks.length)
            .map((file, n) => (
              <Lines key={file.path} file={file} open={n < OPEN_FILES} />
            ))}
        </div>
      )}
    </>
  );
}

function Lines({ file, open }: { file: FileDiff; open: boolean }) {
  return (
    <details open={open}>
      <summary>{asText(file.path)}</summary>
      <div className="verbatim diff" tabIndex={0}>
        {file.hunks.map((hunk, n) => (
          <div key={n}>
            <div className="place">line {figure(hunk.old_start)}</div>
            {hunk.lines.map(({ kind, text }, m) => (
              <div key={m} className={kind}>
                {SIGNS[kind] + asText(text)}
              </div>
            ))}
          </div>
        ))}
      </div>
    </details>
  );
}
