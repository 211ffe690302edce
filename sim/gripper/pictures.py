"""The gripper from the side."""

from sim.drawing.markup import box, svg
from sim.drawing.pictures import Episode, Frame, Pictures, Scene
from sim.drawing.stage import Stage
from sim.gripper.world import JAW_EMPTY, JAW_HOLDING, JAW_OPEN, GripperSettings

_RAIL_COLUMNS = 48

_WIDTH = 520
# Heights in the animation, from the top down.
_RAIL, _RAISED, _GRASPING, _BLOCK_TOP, _LOWERED, _FLOOR = 14, 50, 95, 125, 135, 185
_FINGER_LENGTH = _FLOOR - _LOWERED

_JAWS = {JAW_OPEN: "Hand open", JAW_EMPTY: "Hand closed", JAW_HOLDING: "Holding the block"}


class GripperPictures(Pictures[GripperSettings]):
    def text(self, frame: Frame) -> str:
        world, (hand, block, jaw) = self.settings, frame.readings
        margin = max(world.hand_width, world.block_width) / 2
        scale = _RAIL_COLUMNS / (world.block_travel + 2 * margin)

        def row(centre: float, width: float, ends: str, fill: str) -> str:
            start = round((centre - width / 2 + margin) * scale)
            shape = ends[0] + fill * (round(width * scale) - 2) + ends[1]
            return f"|{' ' * start + shape:<{_RAIL_COLUMNS}.{_RAIL_COLUMNS}}|"

        fingers = {JAW_OPEN: "/\\", JAW_EMPTY: "\\/"}.get(jaw, "||")
        rows = row(hand, world.hand_width, fingers, "="), row(block, world.block_width, "[]", "#")
        return "\n".join([*rows, f"+{'-' * _RAIL_COLUMNS}+"])

    def animation(self, stage: Stage, episode: Episode) -> Scene:
        world = self.settings
        margin = max(world.hand_width, world.block_width) / 2
        scale = _WIDTH / (max(world.block_travel, world.reach) + 2 * margin)
        hand, block = world.hand_width * scale, world.block_width * scale
        finger = hand / 4
        hollow = (world.reach + margin) * scale + hand / 2

        wrists, closures, blocks = [], [], []
        for x, block_x, jaw in (frame.readings for frame in episode.frames):
            height = {JAW_OPEN: _RAISED, JAW_EMPTY: _LOWERED}.get(jaw, _GRASPING)
            wrists.append(((x + margin) * scale, height))
            closures.append({JAW_OPEN: 0.0, JAW_EMPTY: finger}.get(jaw, finger / 2))
            blocks.append(((block_x + margin) * scale, _BLOCK_TOP))

        left = box(-hand / 2, 0, finger, _FINGER_LENGTH, "body")
        right = box(hand / 2 - finger, 0, finger, _FINGER_LENGTH, "body")
        picture = svg(
            _WIDTH,
            _FLOOR + 8,
            "The gripper at work",
            box(hollow, _BLOCK_TOP - 12, _WIDTH - hollow, 8, "wall"),
            box(0, _FLOOR, _WIDTH, 8, "wall"),
            stage.move(blocks, box(-block / 2, 0, block, _FLOOR - _BLOCK_TOP, "load")),
            stage.move(
                wrists,
                box(-4, -_FLOOR, 8, _FLOOR, "link"),
                box(-hand / 2, -8, hand, 14, "body"),
                stage.move([(closure, 0) for closure in closures], left),
                stage.move([(-closure, 0) for closure in closures], right),
            ),
            box(0, 0, _WIDTH, _RAIL, "wall"),
        )
        return Scene(picture)

    def name_of_reading(self, sensor: int, value: float) -> str | None:
        return _JAWS.get(value) if self.settings.describe().sensors[sensor].name == "grip" else None
