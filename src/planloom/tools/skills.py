"""Skills in the Agent Skills format: folders under `.agents/skills/`, each with a `SKILL.md`."""

import logging
import re
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from planloom.common.concurrency import in_thread
from planloom.common.settings import Settings
from planloom.core.messages import Source
from planloom.errors import ToolError
from planloom.tools.base import Tool, ToolContext, ToolOutput
from planloom.tools.files.documents import read_document
from planloom.tools.files.finding import MAX_LISTED
from planloom.tools.files.reading import Reader
from planloom.tools.files.workspace import Workspace, normalize
from planloom.tools.function import builtin_tool

FOLDER = ".agents/skills"
BUILT_IN = Path(__file__).with_name("built_in_skills")
MAX_DESCRIPTION_CHARS = 1024  # the format's own limit
FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)---[ \t]*(?:\n|$)", re.DOTALL)
# Other programs read their own fields loosely (`argument-hint: [file] [year]`), so those are not parsed.
OTHER_FIELD = re.compile(r"^(?!(?:name|description) *:)[\w-]+ *:.*\n(?:(?:[ \t-].*)?\n)*", re.MULTILINE)
# `description: Use when: …` is not valid YAML, but many published skills have it.
BARE_DESCRIPTION = re.compile(r"^description:[ \t]+(?=[^\s\"'|>])", re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    location: str  # empty for a built-in one, which is no source of an answer
    files: Reader  # confined to the skill's own folder

    def instructions(self) -> str:
        folder = self.files.workspace
        names = [folder.name(file) for file in islice(folder.walk(folder.root), MAX_LISTED)]
        listing = ", ".join(name for name in names if normalize(name) != "skill.md")
        return self.body + (
            f"\n\n[This skill's files, for read_skill's `file`: {listing}]" if listing else ""
        )


def skill_tools(settings: Settings, workspace: Path, *, has_shell: bool = False) -> list[Tool]:
    """The built-in skills come only with the shell, which they all need."""
    own = find_skills(settings, workspace)
    alone = _tools(own)
    if not has_shell:
        return alone
    built_in = {name: skill for name, skill in _built_in(settings).items() if name not in own}
    [whole] = _tools(own | built_in)
    return [replace(whole, among=lambda names: whole if "shell" in names else next(iter(alone), None))]


def _built_in(settings: Settings) -> dict[str, Skill]:
    skills = (_read_skill(file, settings) for file in sorted(BUILT_IN.glob("*/SKILL.md")))
    return {skill.name: replace(skill, location="") for skill in skills}


def _tools(skills: dict[str, Skill]) -> list[Tool]:
    if not skills:
        return []

    async def read_skill(name: str, file: str = "", chunk: int = 1, *, run: ToolContext) -> ToolOutput:
        skill = skills.get(normalize(name).strip())
        if skill is None:
            raise ToolError(f"There is no skill named '{name}'. The skills are: {names}.")
        if file:
            output = await skill.files.read_file(file, chunk, run=run)
        else:
            output = ToolOutput(await in_thread(skill.instructions))
        source = Source(kind="file", location=f"{skill.location}/{file or 'SKILL.md'}")
        return replace(output, sources=(source,) if skill.location else ())

    names = ", ".join(skill.name for skill in skills.values())
    return [
        replace(
            builtin_tool(read_skill, read_only=True),
            description=f"Read a skill's instructions: {names}.",
            catalog="\n".join(f"- {skill.name}: {skill.description}" for skill in skills.values()),
        )
    ]


def find_skills(settings: Settings, workspace: Path) -> dict[str, Skill]:
    """The workspace's skills, and then the current folder's. A faulty one costs only itself."""
    skills: dict[str, Skill] = {}
    for root in dict.fromkeys([workspace.resolve(), Path.cwd()]):
        for file in sorted((root / FOLDER).glob("*/[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]")):
            try:
                if settings.owner and root == workspace.resolve() and not file.resolve().is_relative_to(root):
                    raise ToolError("It is a link that leads out of the owner's workspace.")
                skill = _read_skill(file, settings)
            except ToolError as error:
                logging.getLogger("planloom").warning("The skill in %s is left out. %s", file.parent, error)
            else:
                skills.setdefault(normalize(skill.name), skill)
    return skills


def _read_skill(file: Path, settings: Settings) -> Skill:
    import yaml

    folder = Workspace(file.parent, settings)
    text = read_document(folder.resolve(file.name))[0].text
    header = FRONT_MATTER.match(text)
    try:
        source = BARE_DESCRIPTION.sub("description: >-\n ", OTHER_FIELD.sub("", header[1] if header else ""))
        fields = yaml.load(source, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ToolError(f"The header of {file.name} is not valid YAML: {error}") from None
    description = fields.get("description") if isinstance(fields, dict) else None
    if not (header and fields and description and isinstance(description, str)):
        raise ToolError(f"{file.name} must begin with `name:` and `description:`, between two `---` lines.")
    name = fields.get("name")
    return Skill(
        name=" ".join(name.split()) if name and isinstance(name, str) else file.parent.name,
        description=" ".join(description.split())[:MAX_DESCRIPTION_CHARS],
        body=text[header.end() :].strip(),
        location=f"{FOLDER}/{file.parent.name}",
        files=Reader(folder),
    )
