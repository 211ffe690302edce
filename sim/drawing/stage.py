"""Animation by CSS alone, so that the report needs no script."""

from collections.abc import Sequence

from sim.drawing.markup import Markup, tag

_LONGEST_SECONDS = 40.0
_FRAMES_OF_REST = 2

# Easing in and out of frames shorter than this looks like stutter.
_QUICK_SECONDS = 0.3

# x and y, and optionally a clockwise turn in degrees about the element's own origin.
Placement = tuple[float, float] | tuple[float, float, float]


class Stage:
    """Collects the keyframes of one animation. `name` must be unique in the page."""

    def __init__(self, name: str, frames: int, seconds_a_frame: float) -> None:
        self.name = name
        self.length = frames + _FRAMES_OF_REST
        self.seconds = min(self.length * seconds_a_frame, _LONGEST_SECONDS)
        self.rules: list[str] = []

    def move(self, placements: Sequence[Placement], *content: str, element: str = "g") -> Markup:
        """Content that takes one placement in each frame."""
        return self.animate([_transform(*each) for each in placements], *content, element=element)

    def animate(self, styles: Sequence[str], *content: str, element: str = "g") -> Markup:
        """Content that takes one CSS declaration in each frame. These are not escaped."""
        name = f"{self.name}-{len(self.rules)}"
        keyframes = [f"{frame / self.length:.3%}{{{each}}}" for frame, each in enumerate(styles)]
        self.rules.append(f"@keyframes {name}{{{''.join(keyframes)}to{{{styles[-1]}}}}}")
        style = f"{styles[0]};animation-name:{name};animation-duration:{self.seconds:g}s"
        quick = self.seconds / self.length < _QUICK_SECONDS
        return tag(element, *content, class_="moving quick" if quick else "moving", style=style)


def _transform(x: float, y: float, degrees: float | None = None) -> str:
    turn = "" if degrees is None else f" rotate({degrees:.1f}deg)"
    return f"transform:translate({x:.2f}px,{y:.2f}px){turn}"
