# Kimura's simple example: four states in a row, each sensed as a random point in its own cube.
# In each state one action leads forward, one leads back and two do nothing.
world:
  kind: chain
  slip: 0.5           # The chance that a move fails and the state stays.

learner:
  name: auto          # A learner's own settings go beside its name.
