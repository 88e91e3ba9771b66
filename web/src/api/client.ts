import { currentToken, noteRefusal } from "./token";

export class ApiError extends Error {
  /** `status` is 0 when the server did not answer. */
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export const hasStatus = (error: unknown, status: number) =>
  error instanceof ApiError && error.status === status;

export const isOutage = (error: unknown) => hasStatus(error, 0);

const outage = () =>
  new ApiError("The server cannot be reached. Check that it is running, and try again.", 0);

/** Builds a route from its parts, each escaped. */
export const route = (...parts: string[]) => parts.map(encodeURIComponent).join("/");

/** A file as this run left it, whatever has become of it since. */
export const written = (runId: string, path: string) =>
  `${route("runs", runId, "files", ...path.split("/"))}?as_written=true`;

/** The address is relative, so that the app can be mounted under a prefix. */
export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const token = currentToken();
  const headers = { ...init.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`api/${path}`, { ...init, headers, cache: "no-store" }).catch(() => {
    throw outage();
  });
  if (response.ok) return response;
  const { status } = response;
  if (status === 401) noteRefusal(token);
  const { detail } = await response.json().catch(() => ({}));
  if (typeof detail === "string") throw new ApiError(detail, status);
  // A proxy answers so for a server that is away.
  throw [502, 503, 504].includes(status) ? outage() : new ApiError(`The server answered ${status}.`, status);
}

export async function get<T>(path: string): Promise<T> {
  return (await request(path)).json();
}

/** The server acts once on requests that have the same `key`. */
const sender =
  (method: string) =>
  (path: string, body: object = {}, key?: string) =>
    request(path, {
      method,
      headers: { "Content-Type": "application/json", ...(key && { "Idempotency-Key": key }) },
      body: JSON.stringify(body),
    });

export const post = sender("POST");
export const put = sender("PUT");

/** A table or a fan-out that is projected above this many tokens shows its estimate first. */
export const CONFIRM_TOKENS = 500_000;

/** Puts a file into the workspace, and returns its path there, with a warning if agents cannot read it. */
export async function upload(file: File, folder?: string): Promise<{ path: string; warning?: string }> {
  const body = new FormData();
  body.append("file", file, file.name);
  if (folder) body.append("folder", folder);
  return (await request("files", { method: "POST", body })).json();
}

export const deleteUpload = (path: string) =>
  request(`files?${new URLSearchParams({ path })}`, { method: "DELETE" });

/** A plain link could not carry the token. */
export async function download(path: string, name: string) {
  const bytes = await (await request(path)).blob();
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
