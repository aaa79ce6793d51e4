"""`federation completion`."""

from enum import StrEnum
from typing import Annotated

import typer
import typer.completion

from federation.cli.main import COMPLETE_VARIABLE

# Not `shared.group`: a shell runs this at every start, and that module is slow to import.
app = typer.Typer(rich_markup_mode=None, add_completion=False)


class Shell(StrEnum):
    BASH = "bash"
    ZSH = "zsh"
    FISH = "fish"


@app.command()
def completion(shell: Annotated[Shell, typer.Argument(metavar="bash|zsh|fish")]) -> None:
    """Print the script with which a shell completes commands and flags.

    \b
    Examples:
      source <(federation completion bash)    # in ~/.bashrc
      source <(federation completion zsh)     # in ~/.zshrc, after compinit
      federation completion fish > ~/.config/fish/completions/federation.fish
    """
    script = typer.completion.get_completion_script  # type: ignore[attr-defined]
    print(script(prog_name="federation", complete_var=COMPLETE_VARIABLE, shell=shell))
