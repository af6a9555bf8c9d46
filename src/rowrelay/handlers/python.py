"""The user's own handlers, from a module beside the jobs file or an installed one."""

import ast
import hashlib
import os
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from rowrelay.config import suggest
from rowrelay.errors import SetupError
from rowrelay.interface import Handler

_DECORATE = "A function of a row needs @rowrelay.handler(inputs=[...], outputs=[...]) above it."


def load(
    module_name: str, attribute: str, options: Mapping[str, Any], folder: Path
) -> tuple[Handler, tuple[str, ...]]:
    """The handler, and the source of its module and of the neighbouring ones that it imports."""
    module_name = module_name.removeprefix("./").removesuffix(".py").replace("/", ".")
    name = f'The handler "{module_name}:{attribute}"'
    if not attribute or not all(module_name.split(".")):
        raise SetupError(f'{name} should be like "module:function", for module.py.')
    with _explained(f"{name} could not be imported", folder):
        module = _import(module_name, folder)
    if not hasattr(module, attribute):
        offered = [key for key, value in vars(module).items() if _is_offered(value, module)]
        raise SetupError(f"{name} is not in its module. {suggest(attribute, offered)}")
    found = getattr(module, attribute)
    if callable(found):
        with _explained(f"{name} failed when called with the job's options", folder, _DECORATE):
            found = found(options)
    if not isinstance(found, Handler):
        raise SetupError(f"{name} is neither a handler nor a function that makes one. {_DECORATE}")
    if fault := _fault(found):
        raise SetupError(f"{name} {fault}")
    file = Path(getattr(module, "__file__", None) or "")
    return found, tuple(sources(file, folder, set())) if file.suffix == ".py" else ()


def _import(name: str, folder: Path) -> ModuleType:
    invalidate_caches()
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # last, so that a file like email.py hides no library
    if any(_files_of(name, folder)):
        # As part of a package that stands for the folder, it may share its name with any library.
        package = "rowrelay_jobs_" + hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]
        spec = ModuleSpec(package, None)
        spec.submodule_search_locations = [str(folder)]
        sys.modules.setdefault(package, module_from_spec(spec))
        return import_module(f"{package}.{name}")
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        file = folder / f"{name.replace('.', '/')}.py"
        raise SetupError(
            f'The module "{name}" is not installed, and there is no file {file}. '
            "Put it beside the jobs file."
        ) from None


@contextmanager
def _explained(what: str, folder: Path, advice: str = "") -> Iterator[None]:
    """Turn a crash in the user's code into a message that says where it was."""
    try:
        yield
    except SetupError:
        raise
    except (Exception, SystemExit) as error:
        places = [
            f" ({Path(frame.filename).name}, line {frame.lineno})"
            for frame in traceback.extract_tb(error.__traceback__)
            if is_users(Path(frame.filename), folder)
        ]
        if isinstance(error, ModuleNotFoundError):
            advice = "Install it, and add it to requirements.txt for the deployed function."
        problem = f"{type(error).__name__}: {error}{places[-1] if places else ''}"
        raise SetupError(f"{what}: {problem}. {advice}".strip()) from None


def is_users(file: Path, folder: Path) -> bool:
    # The folder may hold rowrelay's own checkout and a virtual environment too.
    ours = file.is_relative_to(Path(__file__).parents[1]) or "site-packages" in file.parts
    return file.is_relative_to(folder) and not ours


def _is_offered(value: object, module: ModuleType) -> bool:
    return isinstance(value, Handler) or getattr(value, "__module__", "") == module.__name__


def _fault(handler: Handler) -> str | None:
    if not handler.inputs:
        return "has no inputs. Name at least one column, since a row with no input is skipped."
    if not all(isinstance(name, str) for name in (*handler.inputs, *handler.outputs)):
        return "must give its inputs and outputs as lists of column names."
    if not isinstance(handler.batch, int) or handler.batch < 1:
        return f"has batch={handler.batch!r}. Give a whole number from 1 up."
    if handler.count_by not in (None, *handler.outputs):
        return f'has count_by="{handler.count_by}", which is not one of its outputs.'
    if handler.sends and handler.free:
        return "has both sends and free, but a send is never free to repeat. Remove one."
    return None


def sources(file: Path, folder: Path, seen: set[Path]) -> Iterator[str]:
    """Text rather than bytecode or a syntax tree, which differ between versions of Python."""
    if file in seen:
        return
    seen.add(file)
    try:
        source = decode_source(file.read_bytes())
        nodes = list(ast.walk(ast.parse(source)))
    except (OSError, SyntaxError, ValueError):
        return  # it cannot be imported either, so it has no part in any result
    yield source
    for node in nodes:
        if isinstance(node, ast.Import):
            base, names = folder, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = file.joinpath(*[".."] * node.level) if node.level else folder
            names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in names:
            for imported in _files_of(name, Path(os.path.normpath(base))):
                yield from sources(imported, folder, seen)


def _files_of(name: str, base: Path) -> Iterator[Path]:
    """The files under `base` that importing a dotted name runs."""
    for part in filter(None, name.split(".")):
        yield from filter(Path.is_file, (base / part / "__init__.py", base / f"{part}.py"))
        base /= part
