"""The first message of a run, laid out so that what siblings have in common comes first."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from nbsubagents.briefing.instructions import InstructionFile
from nbsubagents.briefing.messages import inert
from nbsubagents.models.credentials import redact
from nbsubagents.schema.base import Json
from nbsubagents.schema.text import encodable


@dataclass(frozen=True)
class Section:
    title: str  # for the preview
    text: str
    plots: Sequence[Json] = ()

    def blocks(self) -> list[Json]:
        blocks = [text_block(self.text)]
        for number, plot in enumerate(self.plots, 1):
            blocks += [text_block(f"Plot {number}:"), plot]
        return blocks


@dataclass
class Opening:
    brief: str
    instructions: list[InstructionFile] = field(default_factory=list)
    git_status: str | None = None
    notebook: str | None = None
    notebook_plots: list[Json] = field(default_factory=list)
    profiles: dict[str, str] = field(default_factory=dict)
    item_profiles: dict[str, str] = field(default_factory=dict)
    reports: dict[str, str] = field(default_factory=dict)  # earlier work, by its shared name
    item_reports: dict[str, str] = field(default_factory=dict)
    rows: str = ""  # those of a chunk, numbered
    columns: str = ""
    has_python: bool = False
    databases: list[str] = field(default_factory=list)  # those that it can query
    roster: list[str] = field(default_factory=list)
    initial_prompt: str | None = None
    typed: bool = False
    make: list[str] = field(default_factory=list)
    max_words: int | None = None

    def common_sections(self) -> list[Section]:
        sections = [Section(file.label, instructions_text(file)) for file in self.instructions]
        if self.git_status:
            text = f"<git-status>\n{inert(self.git_status)}\n</git-status>"
            sections.append(Section("Git status", text))
        if self.notebook:
            text = f"The notebook so far:\n<notebook>\n{inert(self.notebook)}\n</notebook>"
            sections.append(Section("The notebook so far", text, self.notebook_plots))
        sections += self._variables(self.profiles) + self._reports(self.reports)
        sections.append(Section("Terms", "\n".join(self._terms())))
        if self.initial_prompt:
            sections.append(Section("Initial prompt", self.initial_prompt))
        return [*sections, Section("Brief", self.brief)]

    def item_sections(self) -> list[Section]:
        if self.rows:
            heading = f"Columns: {self.columns}\n" if self.columns else ""
            return [Section("Rows", f"<rows>\n{inert(heading + self.rows)}\n</rows>")]
        return self._variables(self.item_profiles) + self._reports(self.item_reports)

    def blocks(self, cache_marker: Json) -> list[Json]:
        common = [block for section in self.common_sections() for block in section.blocks()]
        if self.item_profiles or self.rows:
            common[-1]["cache_control"] = cache_marker
        return [*common, *(text_block(section.text) for section in self.item_sections())]

    def _variables(self, profiles: dict[str, str]) -> list[Section]:
        return [
            Section(f"Variable {name}", variable_text(name, profile))
            for name, profile in profiles.items()
        ]

    def _reports(self, reports: dict[str, str]) -> list[Section]:
        return [Section(f"Report {name}", text) for name, text in reports.items()]

    def _terms(self) -> list[str]:
        terms = [f"Today is {date.today().isoformat()}."]
        if self.databases:
            terms.append(
                f"Use the SQL tool for {', '.join(self.databases)}. Python has no database."
            )
        if {*self.profiles, *self.item_profiles} - set(self.databases):
            terms.append(
                "Shared variables are loaded in Python under their names."
                if self.has_python
                else "You have no Python tool, so of shared variables you see only their profiles."
            )
        if self.item_profiles:
            terms.append("You are one of a batch. Your part is `item`, and `key` is its label.")
        if self.roster:
            terms.append(
                f"SendMessage reaches these agents while they run: {', '.join(self.roster)}."
            )
        if self.typed and not self.rows:
            terms.append("Before your final message, hand in the result with the Result tool.")
        if self.make:
            terms.append(
                f"Leave these variables in Python: {', '.join(self.make)}. The user gets the "
                "statements that built or changed them, such as a `fit`, as a cell to keep. Other "
                "top-level statements are cut, so you may print in the same call. Write the code "
                "as you would for a colleague, seed anything random, and do not alter the shared "
                "variables. Leave a score as one number, unless the brief asks for more."
            )
        if self.max_words:
            terms.append(f"Your final message may have at most {self.max_words} words in all.")
        return [*terms, "The brief follows."]


def variable_text(name: str, profile: str) -> str:
    return f'<variable name="{name}">\n{inert(profile)}\n</variable>'


def instructions_text(file: InstructionFile) -> str:
    return f"Standing instructions from {file.label}:\n<instructions>\n{file.text}\n</instructions>"


def text_block(text: str) -> Json:
    return {"type": "text", "text": encodable(redact(text))}
