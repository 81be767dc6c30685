import ast
from pathlib import Path

import prmlfig
from prmlfig.config.bases import BASES
from prmlfig.laplace.steps import METHODS
from prmlfig.plotting.translations import JAPANESE


def test_every_phrase_has_its_japanese_and_every_translation_is_used():
    folder = Path(prmlfig.__file__).parent
    sources = [path for path in folder.rglob("*.py") if path.name != "translations.py"]
    nodes = [node for path in sources for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    calls = [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("translate")]
    phrases = {call.args[0].value for call in calls if isinstance(call.args[0], ast.Constant)}
    phrases |= {row.title for row in [*METHODS.values(), *BASES.values()]}
    assert phrases <= JAPANESE.keys()
    assert JAPANESE.keys() <= {node.value for node in nodes if isinstance(node, ast.Constant)}
