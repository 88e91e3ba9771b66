"""The core's classes stay small enough to read."""

import ast
from pathlib import Path

import planloom.core

LIMIT = 20


def members(cls):
    methods = [node for node in cls.body if isinstance(node, ast.FunctionDef)]
    declared = {node.target.id for node in cls.body if isinstance(node, ast.AnnAssign)}
    assigned = {
        node.attr
        for node in ast.walk(cls)
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and ast.unparse(node.value) == "self"
    }
    return {"fields": len(declared | assigned), "methods": len(methods)}


def test_no_class_has_over_20_fields_or_methods():
    trees = [ast.parse(path.read_bytes()) for path in Path(planloom.core.__file__).parent.rglob("*.py")]
    classes = {node.name: node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef)}
    sizes = {name: members(cls) for name, cls in classes.items()}
    assert {name: size for name, size in sizes.items() if max(size.values()) > LIMIT} == {}
