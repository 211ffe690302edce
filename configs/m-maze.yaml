# Kwon's M maze. The robot senses only its four walls, so the three corridors look alike and so do
# the start and the goal. The shortest route takes 8 moves.
world:
  kind: maze
  layout: |
    #######
    #.....#
    #.#.#.#
    #.#.#.#
    #S#G#.#
    #######
  sensors: walls      # position: x, y and the four walls. walls: the four walls alone.
  slip: 0.0           # The chance that a move fails and the robot stays.
  noise: 0.0          # The chance that one wall bit of a reading is flipped.
  random_start: false

learner:
  name: auto          # A learner's own settings go beside its name.
