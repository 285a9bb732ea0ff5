"""Gives the site the pages that are not in docs/: the README, the reference and linked sources."""

import logging
import re
from pathlib import Path

import cpp_reference
import python_reference
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from uses import Uses

ROOT = Path(__file__).resolve().parents[1]
# A link from docs/ to a file elsewhere in the checkout.
SOURCE_LINK = re.compile(r"\]\(\.\./([^)#]+)\)")
LANGUAGES = {".cl": "c", ".cpp": "cpp", ".hpp": "cpp", ".py": "python", ".txt": "cmake"}

log = logging.getLogger("mkdocs.stoker")
generated: dict[str, str] = {}


def on_config(config: MkDocsConfig) -> None:
    generated["index.md"] = (ROOT / "README.md").read_text().replace("](docs/", "](")
    for language, folder, pages_of in (
        ("Python", "python", python_reference.pages),
        ("C++", "cpp", cpp_reference.pages),
    ):
        uses = Uses(ROOT / "manual/uses", folder)
        pages = {f"{folder}/{name}.md": text for name, text in pages_of(uses)}
        for fault in uses.faults():
            log.warning("In the reference for %s, %s", language, fault)
        generated.update(pages)
        assert config.nav
        config.nav[-1]["Reference"].append({language: list(pages)})
    for page in Path(config.docs_dir).glob("*.md"):
        for name in SOURCE_LINK.findall(page.read_text()):
            source = ROOT / name
            if source.is_file():
                code = f"```{LANGUAGES.get(source.suffix, 'sh')}\n{source.read_text()}```"
                generated[f"source/{name}.md"] = f"# {name}\n\n{code}\n"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for name, text in generated.items():
        files.append(File.generated(config, name, content=text))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    is_ours = page.file.src_uri not in generated
    return SOURCE_LINK.sub(r"](source/\1.md)", markdown) if is_ours else markdown
