"""`planloom users`: who may sign in to `planloom serve`."""

import secrets
from datetime import datetime

from cyclopts import App

from planloom.api.owners import Workspaces, checked_owner, default_workspace
from planloom.cli.display.terminal import say
from planloom.cli.lookup import stored_runs
from planloom.common.settings import Settings
from planloom.store import owners

app = App(name="users", help="Give each person a token and a workspace for `planloom serve`.")


@app.command
async def add(name: str, /) -> None:
    """Add a user, and print their token. It is stored hashed, so it is shown only now.

    Args:
        name: The owner of their runs. A name that was removed gets its runs and files back.
    """
    name, token = checked_owner(name.strip()), secrets.token_hex(24)
    async with stored_runs() as log:
        await log.writing.write(lambda db: owners.add_user(db, name, token))
    workspace = Workspaces().assign(Settings().of_owner(name), None)
    say(
        f"Added {name}, with the workspace {workspace}.",
        "Their link is the server's address, then /#token= and this token:",
    )
    print(token)


@app.command(name="list")
async def list_users() -> None:
    """List the users, with what each has used since midnight UTC."""
    async with stored_runs() as log:
        users, settings = await log.reading.read(owners.list_users), Settings()
        if not users:
            say("There are no users. Add one with `planloom users add NAME`.")
            return
        width = max(4, *map(len, users))
        print(f"{'Name':{width}}  {'Added':10}  Tokens today  Cost today  Workspace")
        for name, created in users.items():
            tokens, cost = await log.of(name).used_today()
            added, workspace = datetime.fromtimestamp(created), default_workspace(settings.of_owner(name))
            print(f"{name:{width}}  {added:%Y-%m-%d}  {tokens:12,}  {f'${cost:.2f}':>10}  {workspace}")


@app.command
async def remove(name: str, /) -> None:
    """Take a user's token away, and end their open streams. Their runs and files are kept.

    Args:
        name: As `planloom users list` shows it.
    """
    async with stored_runs() as log:
        await log.writing.write(lambda db: owners.remove_user(db, name.strip()))
    say(f"Removed {name}. Their runs are kept, and their files in {Settings().of_owner(name).owner_home}.")
