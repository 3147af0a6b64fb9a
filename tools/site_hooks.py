"""MkDocs hooks: equations become MathML, which needs no script or network, and pictures come from graphs/."""

import re
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[1]


def on_files(files: Any, config: Any) -> Any:
    for path in sorted(path for suffix in ("png", "gif") for path in ROOT.glob(f"graphs/**/*.{suffix}")):
        files.append(File.generated(config, path.relative_to(ROOT).as_posix(), abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, **context: Any) -> str:
    def as_mathml(found: re.Match[str]) -> str:
        mathml = convert(found[1], display="block").replace(
            "<mi>log</mi>", '<mo lspace="0.2em" rspace="0.2em">log</mo>'
        )
        return f'<div class="equation">{mathml}</div>'

    markdown = re.sub(r"^```math\n(.*?)\n```$", as_mathml, markdown, flags=re.DOTALL | re.MULTILINE)
    return markdown.replace("../graphs/", "graphs/")  # in the repository, that folder lies one level higher
