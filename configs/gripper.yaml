# Kimura's block storage task. The robot must fetch the block from the wall, carry it, let go,
# get behind it, close its hand and push it into the hollow.
world:
  kind: gripper
  hand_width: 0.24
  block_width: 0.40
  block_travel: 1.0   # The block's centre runs from 0 to here, where the task ends.
  hand_travel: null   # null: just far enough to push the block home.
  stride: 0.315       # A move is uniform in stride +- jitter.
  jitter: 0.105
  noise: 0.0          # Standard deviation of the noise on both position readings.

learner:
  name: auto          # A learner's own settings go beside its name.
