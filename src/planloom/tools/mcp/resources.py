"""A server's resources, offered as one more of its tools."""

from typing import Any

import mcp_types as types
from mcp import Client
from mcp.shared.exceptions import MCPError

READ_RESOURCE = types.Tool(
    name="read_resource",
    description="Read a resource of this server, such as one that a result links to. With no uri, list them.",
    input_schema={"type": "object", "properties": {"uri": {"type": "string"}, "cursor": {"type": "string"}}},
    annotations=types.ToolAnnotations(read_only_hint=True),
)


async def read_resource(
    client: Client, arguments: dict[str, Any], progress_callback: object, **options: Any
) -> types.CallToolResult | types.InputRequiredResult:
    if not (uri := arguments.get("uri")):
        listing = await _listing(client, arguments.get("cursor"))
        return types.CallToolResult(content=[types.TextContent(text=listing)])
    result: Any = await client.session.read_resource(uri, **options)
    if isinstance(result, types.InputRequiredResult):
        return result
    return types.CallToolResult(content=[types.EmbeddedResource(resource=each) for each in result.contents])


async def _listing(client: Client, cursor: str | None) -> str:
    page = await client.list_resources(cursor=cursor)
    rows = [(each.uri, each.description or each.name) for each in page.resources]
    try:
        templates = [] if cursor else (await client.list_resource_templates()).resource_templates
    except MCPError as error:
        if error.code != types.METHOD_NOT_FOUND:
            raise
        templates = []
    rows += [(each.uri_template, each.description or each.name) for each in templates]
    more = [f"[For more, call again with the cursor {page.next_cursor!r}.]"] * (page.next_cursor is not None)
    return "\n".join([*(f"{uri} {about}" for uri, about in rows), *more]) or "It lists no resources."
