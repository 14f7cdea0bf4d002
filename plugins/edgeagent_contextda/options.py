"""The settings of `contextda`. docs/contextda.md lists those that give the paper's form."""

from typing import Annotated, Literal

from msgspec import Meta

from edgeagent.api import Options

Weight = Annotated[float, Meta(ge=0, le=1000)]


class ContexTDAOptions(Options, frozen=True, kw_only=True):
    window: Annotated[int, Meta(ge=4, le=64)] = 16  # the longest, in rows
    # What the policy chooses from: a quarter, half or all of `window`, every length up to it, or it alone.
    menu: Literal["short", "full", "fixed"] = "short"
    policy: Literal["learned", "random"] = "learned"
    reward: Literal["bounded", "literal"] = "bounded"
    # In "sum" the classifier can only add to the error; in "product" it can mute it.
    score: Literal["sum", "product", "error"] = "sum"

    relative: bool = True  # read levels and changes with a robust error, or values with a squared one
    fade: Annotated[float, Meta(gt=0, le=1)] = 0.8  # a row's weight in the error, against the next newer
    newest_first: bool = True  # reading backwards gives the code of every length in one pass
    hidden: Annotated[int, Meta(ge=2, le=512)] = 24
    profile: Annotated[int, Meta(ge=0, le=512)] = 16  # size of the code's channel-blind part; 0 for none
    share: bool = True  # machines with the same channels use one encoder and decoder
    habits: bool = True  # while serving, learn each channel's lasting error in normal rows, and excuse it

    synthetic: bool = True  # plant faults in copies of every machine's rows
    rehearse: bool = True  # show each source as if it had as little history as the target
    steps: Annotated[int, Meta(ge=10, le=1_000_000)] = 300
    rate: Annotated[float, Meta(gt=0, le=1)] = 0.004
    classification: Weight = 1.0
    reconstruction: Weight = 1.0
    alignment: Weight = 0.1
    discrimination: Weight = 0.1
    align: Literal["pairs", "means"] = "pairs"  # "means" is the linear-kernel MMD

    @property
    def lengths(self) -> tuple[int, ...]:
        """The menu's windows, shortest first."""
        return {
            "short": (self.window // 4, self.window // 2, self.window),
            "full": tuple(range(1, self.window + 1)),
            "fixed": (self.window,),
        }[self.menu]
