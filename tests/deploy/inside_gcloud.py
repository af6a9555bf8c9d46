"""Lends out three parts of the real gcloud: its parser, its printer and its zipper.

No command is ever run. This is a process of its own, because gcloud brings its own copies of many
libraries. It reads a JSON list [function, *arguments] from each line, and answers with a line.
"""

import io
import json
import sys
from types import SimpleNamespace

sys.path.insert(0, f"{sys.argv[1]}/lib/third_party")
sys.path.insert(0, f"{sys.argv[1]}/lib")

from googlecloudsdk import gcloud_main
from googlecloudsdk.calliope import display
from googlecloudsdk.command_lib.functions import source_util
from googlecloudsdk.core import log

TOP = gcloud_main.CreateCLI([])._TopElement()
NO_COMMAND = SimpleNamespace(Epilog=lambda *_: None)


def _parse(words):
    node = TOP
    while node.is_group:
        word, *words = words
        if not (node := node.LoadSubElement(word)):
            raise ValueError(f"There is no command {word}.")
    return node, node._parser.parse_args(words, raise_error=True)


def command(words):
    """The command's name, such as "iam roles list", if the parser accepts the whole line."""
    return " ".join(_parse(words)[0].GetPath()[1:])


def render(words, resources):
    """What the line would print if the API answered with `resources`."""
    node, arguments = _parse(words)
    log.Reset(stdout=(printed := io.StringIO()))
    display.Displayer(NO_COMMAND, arguments, resources, node.ai.display_info).Display()
    return printed.getvalue()


def make_zip(folder, source):
    return source_util.CreateSourcesZipFile(folder, source, None)


for line in sys.stdin:
    name, *given = json.loads(line)
    try:
        answer = {"value": globals()[name](*given)}
    except (Exception, SystemExit) as error:
        answer = {"error": f"{type(error).__name__}: {error}"}
    print(json.dumps(answer), flush=True)
