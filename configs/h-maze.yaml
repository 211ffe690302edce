# Kwon's H maze. The robot senses where it is, and the shortest route takes 15 moves.
world:
  kind: maze
  layout: |
    ###########
    #..#####.G#
    #..#####..#
    #..#####..#
    #.........#
    #.........#
    #..#####..#
    #..#####..#
    #S.#####..#
    ###########
  sensors: position   # position: x, y and the four walls. walls: the four walls alone.
  slip: 0.0           # The chance that a move fails and the robot stays.
  noise: 0.0          # The chance that one wall bit of a reading is flipped.
  random_start: false

learner:
  name: auto          # A learner's own settings go beside its name.
