import ast
import re
from pathlib import Path

import pytest

import exactattn as ea


def test_an_error_names_an_option_as_its_caller_wrote_it(cli):
    with pytest.raises(ea.InputError, match=r"^`max_queries` -1"):
        ea.recover(dim=1, max_queries=-1)
    assert "--max-queries -1" in cli("recover", "--dim", 1, "--max-queries", -1, code=2).stderr


def test_no_message_below_the_command_line_spells_a_flag():
    package = Path(ea.__file__).parent
    running_commands = ("__main__.py", "sandbox.py", "typed.py")  # or showing one, to be pasted
    for path in package.rglob("*.py"):
        if "cli" not in path.relative_to(package).parts and path.name not in running_commands:
            tree = ast.parse(path.read_text(encoding="utf-8"))
            docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
            for node in ast.walk(tree):
                if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                    whole_command = node.value.endswith("`.")
                    assert whole_command or not re.search(r"(?<![\w-])--[a-z]", node.value), path
