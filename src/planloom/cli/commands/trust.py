"""`planloom trust`: accepts the settings in the current folder's files."""

import re
from pathlib import Path

from planloom.cli.display.terminal import say
from planloom.common.settings import URL_LOGIN, folder_settings
from planloom.common.trust import accept

SHOWN = re.compile(r"(?!.*(KEY|TOKEN|SECRET|PASSWORD))(PLANLOOM_.*|.*(_MODEL|_URL|_HOST|_ENDPOINT|_PROXY))")


def trust(*, revoke: bool = False) -> None:
    """Accept the values that this folder's .env and planloom.toml have now. Read them first.

    Args:
        revoke: Stop trusting this folder.
    """
    folder = Path.cwd()
    settings = [] if revoke else list(folder_settings(folder).values())
    accept(folder, settings)
    if revoke:
        say(f"{folder} is no longer trusted.")
    elif not settings:
        say(f"{folder} has no settings in .env or planloom.toml, so there is nothing to trust.")
    else:
        say(f"Trusted these settings in {folder}. If one changes, planloom may ask again.")
    for each in settings:
        shown = SHOWN.fullmatch(each.name) and not each.expanded
        value = URL_LOGIN.sub("://…@", str(each.value)).partition("?")[0] if shown else "…"
        say(f"  {each.name}={value} ({each.file.name})")
